from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from rl.catalog.spec import Seed
from rl.catalog.strict import Strict
from rl.runtime.manifest import Kind, Manifest
from rl.runtime.score import Score
from service import limits
from service.environments.schemas import Interface, interface_of
from service.paging import Paging
from service.policies.models import PolicyRecord


class PolicyView(Interface):
    id: str
    kind: Kind
    job_id: str
    env: str
    algorithm: str
    steps: int
    """How far its job had trained."""
    deterministic: bool
    """The mode that it was scored in, and so the default of `act`."""
    evaluation: Score
    error_bound: float | None
    """For a table: no state's value is further than this from the optimal one."""
    created_at: datetime

    @classmethod
    def of(cls, policy: PolicyRecord) -> Self:
        manifest = Manifest.model_validate(policy.manifest)
        return cls(
            id=policy.id,
            kind=manifest.kind,
            error_bound=manifest.error_bound,
            job_id=policy.job_id,
            env=policy.job.env,
            algorithm=policy.job.algorithm,
            steps=policy.steps,
            deterministic=manifest.deterministic,
            evaluation=Score.model_validate(policy.held_out or policy.selection),
            created_at=policy.created_at,
            **interface_of(policy.description, needs_masks=manifest.needs_masks),
        )


class PolicyFilter(Paging):
    job_id: str | None = None


Batch = Annotated[list[Any], Field(min_length=1, max_length=limits.MAX_OBSERVATIONS_PER_REQUEST)]


class ActRequest(Strict):
    """Either `observation` or `observations`."""

    observation: Any = None
    """What the environment emits, as JSON. A uint8 image may also be its bytes in base64."""
    observations: Batch | None = None
    action_mask: list[Any] | None = None
    """True or 1 for each legal action. Required if the policy was trained with masks."""
    action_masks: Batch | None = None
    deterministic: bool | None = None
    """False samples from the policy's distribution. By default, the mode that it was scored in."""
    seed: Seed | None = None
    """Makes sampling repeatable."""
    details: bool = False
    """Add what the policy has of `probabilities`, `mean`, `std`, `value` and `q_values`."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.observation is None) == (self.observations is None):
            got = "neither" if self.observation is None else "both"
            raise ValueError(f"expected either observation or observations; got {got}.")
        if (self.action_masks if self.observations is None else self.action_mask) is not None:
            raise ValueError("action_mask goes with observation, and action_masks with observations.")
        return self


class Action(BaseModel, use_attribute_docstrings=True):
    action: Any
    """Exactly what `env.step` takes."""
    policy_id: str
    details: dict[str, Any] | None = None


class Actions(BaseModel, use_attribute_docstrings=True):
    actions: list[Any]
    policy_id: str
    details: list[dict[str, Any]] | None = None
    """One for each observation."""
