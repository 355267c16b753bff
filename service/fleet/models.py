from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from service.database import Base


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    slots: Mapped[int]
    queues: Mapped[list[str]]
    devices: Mapped[list[str]]
    started_at: Mapped[datetime]
    last_heartbeat: Mapped[datetime]
    alive_until: Mapped[datetime]
