from datetime import datetime
from typing import Self

from rl.runtime.manifest import Kind, Manifest
from rl.runtime.score import Score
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
