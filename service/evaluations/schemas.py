from typing import Annotated, Self

from pydantic import BaseModel, Field, JsonValue, model_validator

from rl.catalog.spec import DEFAULT_QUEUE, CopyLimit, EnvId, EpisodeSteps, QueueName, Seed
from rl.catalog.strict import Strict
from rl.comparison import Standing
from service import limits
from service.evaluations.models import Evaluation
from service.fleet.logic import Fleet
from service.work.schemas import Label, WorkView


class Candidate(Strict):
    """One of `policy_id`, `deployment` and `expert`."""

    policy_id: str | None = None
    deployment: str | None = None
    """The policy that it serves at submission, leaving aside any canary."""
    expert: bool | None = None
    """The environment's own rule: its `info["expert_action"]`."""
    deterministic: bool | None = None
    """False samples the policy's actions. By default, the mode that it is served in."""

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if (count := (self.policy_id is not None) + (self.deployment is not None) + bool(self.expert)) != 1:
            raise ValueError(f'expected one of policy_id, deployment and "expert": true; got {count or "none"}.')
        if self.expert and self.deterministic is not None:
            raise ValueError("deterministic is for a policy, not for the expert.")
        return self


class EvaluationSpec(Strict):
    """Who plays, and where."""

    candidates: Annotated[list[Candidate], Field(min_length=1, max_length=limits.MAX_CANDIDATES)]
    """Each is compared with the first."""
    env: EnvId | None = None
    """By default the first policy's, with the `env_params` and `max_episode_steps` that it was trained with."""
    env_params: dict[str, JsonValue] = {}
    episodes: Annotated[int, Field(ge=2, le=limits.MAX_COMPARED_EPISODES)] = 100
    """For each candidate."""
    seed: Seed = 0
    """Decides the episodes, which are the same for all candidates."""
    max_episode_steps: EpisodeSteps | None = None
    """By default the environment's own limit, or 1,000 where it has none."""
    max_env_copies: CopyLimit | None = None
    """How many copies of the environment may exist at once. By default the least that a candidate's job allowed."""
    concurrent_copies: bool | None = None
    """Step the copies at the same time, in threads. By default as in a job."""
    queue: QueueName = DEFAULT_QUEUE
    name: Label | None = None


class CandidateResult(Standing):
    candidate: Candidate
    policy_id: str | None
    """The policy that played."""


class EvaluationProgress(BaseModel):
    episodes: int
    total_episodes: int


class EvaluationView(WorkView):
    spec: EvaluationSpec
    """With every default filled in."""
    progress: EvaluationProgress
    results: list[CandidateResult] | None
    """Once it has succeeded, in the order of the candidates."""

    @classmethod
    def of(cls, evaluation: Evaluation, fleet: Fleet) -> Self:
        spec = EvaluationSpec.model_validate(evaluation.spec)
        results = [
            CandidateResult(candidate=candidate, policy_id=player["policy_id"], **standing)
            for candidate, player, standing in zip(
                spec.candidates, evaluation.players, evaluation.results or [], strict=False
            )
        ]
        total = spec.episodes * len(spec.candidates)
        progress = EvaluationProgress(episodes=evaluation.episodes_played, total_episodes=total)
        return cls(spec=spec, progress=progress, results=results or None, **cls.fields_of(evaluation, fleet))
