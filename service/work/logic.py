"""What users do with any work."""

from typing import TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from service.backends import Backends
from service.errors import NotFoundError
from service.work import lifecycle
from service.work.models import ACTIVE, LogChunk, Work

Kind = TypeVar("Kind", bound=Work)


def find(session: Session, kind: type[Kind], work_id: str, *, lock: bool = False) -> Kind:
    query = select(kind).where(kind.id == work_id)
    if work := session.scalar(query.with_for_update() if lock else query):
        return work
    raise NotFoundError(kind.noun, work_id)


def has_ended(backends: Backends, kind: type[Work], work_id: str) -> bool:
    with backends.database.read() as session:
        return session.scalar(select(kind.status).where(kind.id == work_id)) not in ACTIVE


def cancel(backends: Backends, kind: type[Work], work_id: str) -> None:
    with backends.database.write() as session:
        lifecycle.request_cancel(session, find(session, kind, work_id, lock=True))


def log_of(backends: Backends, kind: type[Work], work_id: str) -> str:
    with backends.database.read() as session:
        chunks = select(LogChunk.text).where(LogChunk.work_id == find(session, kind, work_id).id)
        return "".join(session.scalars(chunks.order_by(LogChunk.number)))
