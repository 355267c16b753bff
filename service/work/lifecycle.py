"""The one module that changes the status of a job or an evaluation.

    queued -> running -> succeeded | failed | cancelled
    running -> queued, on a shutdown or a death;  queued -> cancelled;  any end -> queued, on a resume

Each function takes a row that its caller's transaction has locked.
"""

from datetime import timedelta

from sqlalchemy import delete
from sqlalchemy.orm import Session

from service import limits
from service.database import now
from service.errors import ConflictError
from service.work.models import ACTIVE, LogChunk, Status, Work


def enqueue(session: Session, work: Work) -> None:
    """For new or ended work. The caller wakes a worker once it has committed."""
    work.status, work.cancel_requested, work.deaths = Status.QUEUED, False, 0
    work.error = work.finished_at = None
    work.queued_at = now(session)
    work.created_at = work.created_at or work.queued_at
    session.add(work)


def start(session: Session, work: Work, worker_id: str, lease_seconds: float) -> None:
    work.status, work.worker_id = Status.RUNNING, worker_id
    work.attempt += 1
    work.started_at = work.started_at or now(session)
    renew_lease(session, work, lease_seconds)


def renew_lease(session: Session, work: Work, lease_seconds: float) -> None:
    work.lease_until = now(session) + timedelta(seconds=lease_seconds)


def request_cancel(session: Session, work: Work) -> None:
    """Running work is only flagged, so that its attempt can save a checkpoint first."""
    if work.status not in (*ACTIVE, Status.CANCELLED):
        raise ConflictError(f"The {work.noun} has {work.status} already, so it cannot be cancelled.")
    work.cancel_requested = True
    if work.status == Status.QUEUED:
        _end(session, work, Status.CANCELLED)


def succeed(session: Session, work: Work) -> None:
    _end(session, work, Status.SUCCEEDED)


def fail(session: Session, work: Work, error: str) -> None:
    work.error = error
    _end(session, work, Status.FAILED)


def release(session: Session, work: Work) -> None:
    """The attempt is over and the work is not: it waits for another, unless it was cancelled."""
    work.forget_unsaved_progress()
    if work.cancel_requested:
        _end(session, work, Status.CANCELLED)
    else:
        work.status, work.queued_at, work.lease_until = Status.QUEUED, now(session), None


def record_death(session: Session, work: Work, cause: str) -> None:
    """A death may be bad luck, so the work is tried again, but not for ever."""
    work.deaths += 1
    session.add(LogChunk(work_id=work.id, text=f"{cause}.\n"))
    if work.deaths >= limits.MAX_ATTEMPTS_WITHOUT_PROGRESS and not work.cancel_requested:
        work.forget_unsaved_progress()
        fail(session, work, f"{cause}, and {work.deaths} attempts in a row have died without progress.")
    else:
        release(session, work)


def remove(session: Session, work: Work) -> None:
    if work.status == Status.RUNNING:
        raise ConflictError(f"The {work.noun} is running. Cancel it first.")
    session.execute(delete(LogChunk).where(LogChunk.work_id == work.id))
    session.delete(work)


def _end(session: Session, work: Work, status: Status) -> None:
    work.status, work.finished_at, work.lease_until = status, now(session), None
