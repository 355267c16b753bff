from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from rl.envs.description import Description
from service.database import Base, Json, Serial
from service.jobs.models import Job


class PolicyRecord(Base):
    __tablename__ = "policies"
    __table_args__ = (Index(None, "job_id", "number"),)

    number: Mapped[Serial]
    id: Mapped[str] = mapped_column(unique=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    steps: Mapped[int]
    keys: Mapped[list[str]]
    manifest: Mapped[Json]
    selection: Mapped[Json]
    """The score that made it the job's best."""
    held_out: Mapped[Json | None]
    """Its score on episodes that decided nothing, which only a job's final policy has."""
    created_at: Mapped[datetime]

    job: Mapped[Job] = relationship()

    @property
    def description(self) -> Description:
        return Description.model_validate(self.job.description)
