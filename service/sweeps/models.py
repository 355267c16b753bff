from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from service.database import Base, Json, Serial


class Sweep(Base):
    """Its status is that of its jobs, so it has none of its own to keep in step."""

    __tablename__ = "sweeps"

    number: Mapped[Serial]
    id: Mapped[str] = mapped_column(unique=True)
    spec: Mapped[Json]
    cancel_requested: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime]
