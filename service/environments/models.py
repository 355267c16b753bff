from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from service.database import Base, Json, Serial


class StoredEnvironment(Base):
    """An upload. It never changes, so a job can resume on it."""

    __tablename__ = "environments"

    number: Mapped[Serial]
    id: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    keys: Mapped[list[str]]
    description: Mapped[Json]
    created_at: Mapped[datetime]
