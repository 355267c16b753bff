from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from service.database import Base, Json, Serial
from service.work.models import LINE, Work


class Job(Work):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, *LINE),
        *(Index(None, column, "number") for column in ("status", "env", "algorithm", "sweep_id")),
    )
    noun = "job"

    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_digest: Mapped[str]
    env: Mapped[str]
    algorithm: Mapped[str]
    seed: Mapped[int]
    sweep_id: Mapped[str | None]
    expert_keys: Mapped[list[str]] = mapped_column(default=list)
    """Its own copy of the policy that it imitates, whose job may be deleted."""
    initial_keys: Mapped[list[str]] = mapped_column(default=list)
    """Likewise, of the policy that it starts from."""

    steps: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0.0)
    engine_used: Mapped[str | None]
    checkpoint_steps: Mapped[int] = mapped_column(default=0)
    checkpoints: Mapped[list[Json]] = mapped_column(default=list)
    """The `steps`, `keys` and `checksum` of the latest, and then of a spare."""

    policy_id: Mapped[str | None]
    best_return: Mapped[float | None]
    reached_target: Mapped[bool | None]

    # Last in the row, and read only on demand, because it may hold a whole image.
    description: Mapped[Json] = mapped_column(deferred=True, sort_order=1)
    """Of the environment, as it was when it was tried. Until then it is empty, and the spec lacks its defaults."""

    @property
    def folder(self) -> str:
        """Where all its files are in storage."""
        return f"jobs/{self.id}"

    def forget_unsaved_progress(self) -> None:
        self.steps = self.checkpoint_steps


class Metric(Base):
    __tablename__ = "metrics"
    # The index holds all that thinning a curve reads. Numbers are never reused, because event streams resume from them.
    __table_args__ = (Index(None, "job_id", "number", "steps", "is_check"), {"sqlite_autoincrement": True})

    number: Mapped[Serial]
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    steps: Mapped[int]
    seconds: Mapped[float]
    values: Mapped[Json]
    is_check: Mapped[bool]
    """Whether the policy was scored here."""
