from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field

from service.fleet.logic import Fleet
from service.work.models import Status, Work

Label = Annotated[str, Field(max_length=200)]


class WorkView(BaseModel, use_attribute_docstrings=True):
    id: str
    status: Status
    error: str | None
    waiting_reason: str | None
    """Set while it is queued and no live worker could take it."""
    attempt: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @staticmethod
    def fields_of(work: Work, fleet: Fleet) -> dict[str, Any]:
        copied = {name: getattr(work, name) for name in WorkView.model_fields if name != "waiting_reason"}
        return copied | {"waiting_reason": fleet.why_not(work.lane) if work.status == Status.QUEUED else None}
