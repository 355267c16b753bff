from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from service.database import Base, Serial


class Deployment(Base):
    __tablename__ = "deployments"

    number: Mapped[Serial]
    name: Mapped[str] = mapped_column(unique=True)
    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"), index=True)
    created_at: Mapped[datetime]
    updated_at: Mapped[datetime]
