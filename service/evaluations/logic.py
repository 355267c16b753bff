"""What users do with evaluations."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from rl.envs.description import Description
from rl.errors import InvalidInputError
from rl.runtime.manifest import Manifest
from service.acting.schemas import ActOptions
from service.backends import Backends
from service.database import Json, new_id
from service.deployments import logic as deployments
from service.errors import NotFoundError
from service.evaluations.models import Evaluation
from service.evaluations.schemas import Candidate, EvaluationSpec
from service.policies import logic as policies
from service.work import lifecycle
from service.work.logic import find


@dataclass(frozen=True)
class Entrant:
    """The policy that a candidate stands for."""

    policy_id: str
    deterministic: bool
    presets: Json
    manifest: Manifest
    job_spec: Json


def resolve(backends: Backends, spec: EvaluationSpec) -> tuple[EvaluationSpec, list[Entrant | None]]:
    """Each candidate's policy, or None for the expert, and the spec with the defaults that those decide."""
    entrants: list[Entrant | None] = []
    with backends.database.read() as session:
        for index, candidate in enumerate(spec.candidates):
            try:
                entrants.append(None if candidate.expert else _entrant(session, candidate))
            except NotFoundError as error:
                raise InvalidInputError(f"candidates[{index}]: {error}") from None
    trained = [entrant.job_spec for entrant in entrants if entrant]
    allowed = [job_spec["max_env_copies"] for job_spec in trained if job_spec.get("max_env_copies")]
    filled: Json = {"max_env_copies": spec.max_env_copies or min(allowed, default=None)}
    if spec.concurrent_copies is None and trained and spec.env in (None, trained[0]["env"]):
        filled["concurrent_copies"] = trained[0]["concurrent_copies"]
    if spec.env is None:
        if not trained:
            raise InvalidInputError("env: required, since no candidate is a policy.")
        filled["env"], filled["env_params"] = trained[0]["env"], trained[0]["env_params"] | spec.env_params
        filled["max_episode_steps"] = spec.max_episode_steps or trained[0]["max_episode_steps"]
    return spec.model_copy(update=filled), entrants


def submit(backends: Backends, spec: EvaluationSpec, entrants: list[Entrant | None], env: Description | None) -> str:
    """Without a description, the worker finds out whether the candidates fit."""
    if env:
        _check(spec, entrants, env)
        filled = {"max_episode_steps": spec.max_episode_steps or env.max_episode_steps}
        spec = spec.model_copy(update=filled | {"concurrent_copies": env.steps_concurrently(spec.concurrent_copies)})
    evaluation = Evaluation(
        id=new_id("evaluation"),
        spec=spec.model_dump(),
        queue=spec.queue,
        players=[
            {name: each and getattr(each, name) for name in ("policy_id", "deterministic", "presets")}
            for each in entrants
        ],
    )
    with backends.database.write() as session:
        lifecycle.enqueue(session, evaluation)
    backends.broker.wake_a_worker(evaluation.lane)
    return evaluation.id


def delete(backends: Backends, evaluation_id: str) -> None:
    with backends.database.write() as session:
        lifecycle.remove(session, find(session, Evaluation, evaluation_id, lock=True))


def _check(spec: EvaluationSpec, entrants: list[Entrant | None], env: Description) -> None:
    for index, entrant in enumerate(entrants):
        if entrant is None and not env.has_expert:
            raise InvalidInputError(f'candidates[{index}]: {spec.env} has no expert: its info lacks "expert_action".')
        if entrant and (differences := entrant.manifest.spaces.with_history(1).differences(env.spaces)):
            raise InvalidInputError(
                f"candidates[{index}]: its spaces differ from those of {spec.env} ({', '.join(differences)})."
            )


def _entrant(session: Session, candidate: Candidate) -> Entrant:
    policy_id, presets = candidate.policy_id or "", Json()
    if candidate.deployment is not None:
        revision = deployments.current(session, deployments.find(session, candidate.deployment))
        policy_id, presets = revision.policy_id, revision.defaults
    policy = policies.find(session, policy_id)
    manifest = Manifest.model_validate(policy.manifest)
    asked = ActOptions(deterministic=candidate.deterministic)
    mode = asked.is_deterministic(ActOptions.model_validate(presets), manifest.deterministic)
    return Entrant(policy.id, mode, presets, manifest, policy.job.spec)
