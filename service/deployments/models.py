from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from service.database import Base, Json, Serial


class Deployment(Base):
    __tablename__ = "deployments"

    number: Mapped[Serial]
    name: Mapped[str] = mapped_column(unique=True)
    revision_id: Mapped[str]
    """The one that takes traffic: always the latest that has not been rolled back."""
    created_at: Mapped[datetime]
    updated_at: Mapped[datetime]


class Revision(Base):
    """All that a deployment was set to at one time. Once rolled back it is only history, and holds no policy."""

    __tablename__ = "revisions"
    __table_args__ = (UniqueConstraint("name", "revision"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(ForeignKey("deployments.name", ondelete="CASCADE"))
    revision: Mapped[int]
    policy_id: Mapped[str] = mapped_column(index=True)
    canary_policy_id: Mapped[str | None] = mapped_column(index=True)
    canary_share: Mapped[float]
    defaults: Mapped[Json]
    created_at: Mapped[datetime]
    rolled_back_at: Mapped[datetime | None]

    @property
    def policy_ids(self) -> list[str]:
        return [self.policy_id, self.canary_policy_id] if self.canary_policy_id else [self.policy_id]
