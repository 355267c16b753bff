from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from service.database import Base, Json, SafeText, Serial


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (Status.QUEUED, Status.RUNNING)


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = tuple(Index(None, column, "number") for column in ("status", "env", "algorithm"))

    number: Mapped[Serial]
    id: Mapped[str] = mapped_column(unique=True)
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_digest: Mapped[str]
    env: Mapped[str]
    algorithm: Mapped[str]
    spec: Mapped[Json]
    description: Mapped[Json]
    """Of the environment, as it was at submission."""
    expert_keys: Mapped[list[str]] = mapped_column(default=list)
    """Its own copy of the policy that it imitates, whose job may be deleted."""

    status: Mapped[Status] = mapped_column(SafeText)
    cancel_requested: Mapped[bool] = mapped_column(default=False)
    attempt: Mapped[int] = mapped_column(default=0)
    deaths: Mapped[int] = mapped_column(default=0)
    """Attempts that have died since the checkpoint last advanced."""
    due_at: Mapped[datetime | None]
    """When reconciling steps in: a running job's lease ends, or a queued job is published again."""

    steps: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0.0)
    engine_used: Mapped[str | None]
    checkpoint_steps: Mapped[int] = mapped_column(default=0)
    checkpoint_keys: Mapped[list[str]] = mapped_column(default=list)

    policy_id: Mapped[str | None]
    best_return: Mapped[float | None]
    reached_target: Mapped[bool | None]
    error: Mapped[str | None]

    created_at: Mapped[datetime]
    queued_at: Mapped[datetime]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @property
    def folder(self) -> str:
        """Where all its files are in storage."""
        return f"jobs/{self.id}"


class Metric(Base):
    __tablename__ = "metrics"
    __table_args__ = (Index(None, "job_id", "number"),)

    number: Mapped[Serial]
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    steps: Mapped[int]
    seconds: Mapped[float]
    values: Mapped[Json]


class LogChunk(Base):
    __tablename__ = "log_chunks"
    __table_args__ = (Index(None, "job_id", "number"),)

    number: Mapped[Serial]
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    text: Mapped[str]
