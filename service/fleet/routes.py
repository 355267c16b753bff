from collections import defaultdict
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import select

from service.fleet.logic import Fleet
from service.paging import Page
from service.routing import AppBackends, make_router
from service.work.line import KINDS
from service.work.models import Status

router = make_router("Service", "/v1/workers")


class WorkerView(BaseModel, use_attribute_docstrings=True, from_attributes=True):
    id: str
    host: str
    slots: int
    queues: list[str]
    devices: list[str]
    running: list[str] = []
    """The ids of its jobs and evaluations."""
    started_at: datetime
    last_heartbeat: datetime


@router.get("")
def list_workers(backends: AppBackends) -> Page[WorkerView]:
    """All that have been heard from within a lease, oldest first."""
    running = defaultdict(list)
    with backends.database.read() as session:
        for kind in KINDS:
            for worker_id, work_id in session.execute(select(kind.worker_id, kind.id).filter_by(status=Status.RUNNING)):
                running[worker_id].append(work_id)
        views = map(WorkerView.model_validate, Fleet(session).workers)
        return Page(items=[view.model_copy(update={"running": running[view.id]}) for view in views])
