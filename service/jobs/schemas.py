from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field

from rl.catalog.spec import Spec
from service import limits
from service.deployments.schemas import DeploymentName
from service.jobs.models import ACTIVE, Job, Status
from service.paging import Paging
from service.queries import QueryModel


class JobSpec(Spec):
    """What to train. Only `env` is required."""

    name: Annotated[str, Field(max_length=200)] | None = None
    """A label for people."""
    deploy: DeploymentName | None = None
    """Deploy the result under this name, if the job succeeds and reaches any target."""


class JobProgress(BaseModel, use_attribute_docstrings=True):
    steps: int
    total_steps: int | None
    seconds: float
    """Running time, over all attempts."""
    steps_per_second: float
    eta_seconds: float | None
    """Until the budget is spent. Reaching the target ends the job sooner."""

    @classmethod
    def of(cls, job: Job, spec: JobSpec) -> Self:
        rate = job.steps / job.seconds if job.seconds else 0.0
        ends = [(spec.steps - job.steps) / rate] if spec.steps and rate else []
        ends += [spec.max_seconds - job.seconds] if spec.max_seconds else []
        eta = (max(min(ends), 0.0) if ends else None) if job.status in ACTIVE else 0.0
        return cls(steps=job.steps, total_steps=spec.steps, seconds=job.seconds, steps_per_second=rate, eta_seconds=eta)


class JobView(BaseModel, use_attribute_docstrings=True):
    id: str
    status: Status
    spec: JobSpec
    """As it ran, with every default filled in. It can be posted again."""
    progress: JobProgress
    best_return: float | None
    """The score that selected `policy_id`."""
    reached_target: bool | None
    """Set once a job with a target has succeeded."""
    policy_id: str | None
    """The best policy so far. It can be used while the job runs."""
    error: str | None
    attempt: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, job: Job) -> Self:
        spec = JobSpec.model_validate(job.spec | {"engine": job.engine_used or job.spec["engine"]})
        return cls(
            id=job.id,
            status=job.status,
            spec=spec,
            progress=JobProgress.of(job, spec),
            best_return=job.best_return,
            reached_target=job.reached_target,
            policy_id=job.policy_id,
            error=job.error,
            attempt=job.attempt,
            created_at=job.created_at,
            started_at=job.started_at,
            finished_at=job.finished_at,
        )


class MetricView(BaseModel, from_attributes=True):
    steps: int
    seconds: float
    values: dict[str, float]


class JobFilter(Paging):
    status: Status | None = None
    env: str | None = None
    algorithm: str | None = None


class Waiting(QueryModel):
    wait: Annotated[float, Field(ge=0, le=limits.MAX_WAIT_SECONDS)] = 0
    """Answer as soon as the job ends, or after this many seconds."""
