from datetime import datetime
from enum import StrEnum
from typing import ClassVar, NamedTuple

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from service.database import Base, Json, SafeText, Serial


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (Status.QUEUED, Status.RUNNING)
# The index that each kind's table needs for claims.
LINE = ("status", "queue", "device", "rank", "number")


class Lane(NamedTuple):
    """What a worker must offer to take a piece of work."""

    queue: str
    device: str


class Work(Base):
    __abstract__ = True
    noun: ClassVar[str]

    number: Mapped[Serial]
    id: Mapped[str] = mapped_column(unique=True)
    spec: Mapped[Json]
    queue: Mapped[str]
    device: Mapped[str] = mapped_column(default="cpu")
    rank: Mapped[int] = mapped_column(default=0)
    """Lower goes first. A sweep's jobs count up from 1, so they yield to single work and to smaller sweeps."""

    status: Mapped[Status] = mapped_column(SafeText)
    cancel_requested: Mapped[bool] = mapped_column(default=False)
    attempt: Mapped[int] = mapped_column(default=0)
    deaths: Mapped[int] = mapped_column(default=0)
    """Attempts that have died since any progress was last saved."""
    worker_id: Mapped[str | None]
    lease_until: Mapped[datetime | None]
    error: Mapped[str | None]

    created_at: Mapped[datetime]
    queued_at: Mapped[datetime]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @property
    def lane(self) -> Lane:
        return Lane(self.queue, self.device)

    def forget_unsaved_progress(self) -> None:
        raise NotImplementedError


class LogChunk(Base):
    __tablename__ = "log_chunks"
    __table_args__ = (Index(None, "work_id", "number"),)

    number: Mapped[Serial]
    work_id: Mapped[str]
    text: Mapped[str]
