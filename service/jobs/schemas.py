from typing import Annotated, Self

from pydantic import BaseModel, Field

from rl.catalog.spec import Spec
from service import limits
from service.deployments.schemas import DeploymentName
from service.fleet.logic import Fleet
from service.jobs.models import Job
from service.paging import Paging
from service.queries import QueryModel
from service.work.models import ACTIVE, Status
from service.work.schemas import Label, WorkView

Points = Annotated[int, Field(ge=2, le=limits.MAX_PAGE_SIZE)]


class JobSpec(Spec):
    """What to train. Only `env` is required."""

    name: Label | None = None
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


class JobView(WorkView):
    spec: JobSpec
    """As it ran, with every default filled in. It can be posted again."""
    progress: JobProgress
    best_return: float | None
    """The score that selected `policy_id`."""
    reached_target: bool | None
    """Set once a job with a target has succeeded."""
    policy_id: str | None
    """The best policy so far. It can be used while the job runs."""
    sweep_id: str | None

    @classmethod
    def of(cls, job: Job, fleet: Fleet) -> Self:
        spec = JobSpec.model_validate(job.spec | {"engine": job.engine_used or job.spec["engine"]})
        return cls(
            spec=spec,
            progress=JobProgress.of(job, spec),
            best_return=job.best_return,
            reached_target=job.reached_target,
            policy_id=job.policy_id,
            sweep_id=job.sweep_id,
            **cls.fields_of(job, fleet),
        )


class MetricView(BaseModel, from_attributes=True):
    steps: int
    seconds: float
    values: dict[str, float]


class JobFilter(Paging):
    status: Status | None = None
    env: str | None = None
    algorithm: str | None = None
    sweep_id: str | None = None


class MetricQuery(Paging):
    points: Points | None = None
    """The whole curve in one answer, thinned to at most this many points, in place of `limit` and `cursor`."""


class EventQuery(QueryModel):
    points: Points | None = None
    """Thins the metrics from before the stream began to at most this many."""
