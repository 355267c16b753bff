import itertools
import json
import math
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, JsonValue, model_validator

from rl.catalog.spec import Seed
from rl.catalog.strict import Strict, whole
from rl.errors import brief
from rl.intervals import Interval
from service import limits
from service.work.models import Status
from service.work.schemas import Label

Settings = dict[str, JsonValue]
MERGED = ("params", "env_params")


class SweepSpec(Strict):
    """A job for each variant, each point of the grid and each seed."""

    base: Settings
    """A job's spec, or as much of one as all share."""
    variants: Annotated[list[Settings], Field(max_length=limits.MAX_JOBS_PER_SWEEP)] = []
    """Changes to the base. `params` and `env_params` are merged into the base's."""
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = {}
    """Values to try for each field, such as `algorithm` or `params.gamma`."""
    seeds: list[Annotated[Seed, BeforeValidator(whole)]] = []
    """By default only the base's."""
    name: Label | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        # Beside a validator such as this one, FastAPI checks free-form JSON without the model's ban on these.
        try:
            json.dumps([self.base, self.variants, self.grid], allow_nan=False)
        except ValueError:
            raise ValueError("expected finite numbers in base, variants and grid; got NaN or infinity.") from None
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds: expected each seed once, since a repeat would narrow the intervals for nothing.")
        sizes = [len(self.variants) or 1, len(self.seeds) or 1, *map(len, self.grid.values())]
        if (count := math.prod(sizes)) > limits.MAX_JOBS_PER_SWEEP:
            got = f"{count:,}" if count < 10**12 else "far more"
            raise ValueError(f"expected at most {limits.MAX_JOBS_PER_SWEEP:,} jobs in a sweep; got {got}.")
        self.settings()
        return self

    def settings(self) -> list[Settings]:
        """What each entry of the ranking changes in the base."""
        points = [dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values())]
        return [_joined(variant, point) for variant in self.variants or [{}] for point in points]


def _joined(variant: Settings, point: Settings) -> Settings:
    if both := _paths(variant) & _paths(point):
        raise ValueError(f"{brief(min(both))} is set by a variant and by the grid. Give it in one place.")
    joined = variant | point
    for name in MERGED:
        if isinstance(first := variant.get(name), dict) and isinstance(second := point.get(name), dict):
            joined[name] = first | second
    return joined


def _paths(settings: Settings) -> set[str]:
    """What they set, with the fields of `params` and `env_params` one by one."""
    return {
        path
        for name, value in settings.items()
        for path in ([f"{name}.{field}" for field in value] if name in MERGED and isinstance(value, dict) else [name])
    }


class Member(BaseModel, use_attribute_docstrings=True):
    id: str
    seed: int
    status: Status
    mean_return: float | None
    """Of its final policy, on episodes that decided nothing. Set once it has succeeded."""
    policy_id: str | None
    error: str | None


class SweepResult(BaseModel, use_attribute_docstrings=True):
    settings: Settings
    mean_return: float | None
    """Over the jobs that have succeeded."""
    ci95: Interval | None
    interval_over: Literal["seeds", "episodes"] | None
    """With one job it is over that policy's episodes, and says nothing of how another seed would do."""
    job_ids: list[str]
    jobs: list[Member]


class SweepProgress(BaseModel):
    total: int
    queued: int
    running: int
    succeeded: int
    failed: int
    cancelled: int


class SweepView(BaseModel, use_attribute_docstrings=True):
    id: str
    status: Status
    """It has failed only if none of its jobs succeeded."""
    spec: SweepSpec
    progress: SweepProgress
    """Counts of its jobs."""
    results: list[SweepResult]
    """Best first. They fill in as jobs succeed."""
    error: str | None
    waiting_reason: str | None
    """Set while one of its jobs is queued and no live worker could take it."""
    created_at: datetime
    finished_at: datetime | None
