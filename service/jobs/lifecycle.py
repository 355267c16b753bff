"""The one module that changes a job's status.

    queued -> running -> succeeded | failed | cancelled
    running -> queued, on a shutdown or a death;  queued -> cancelled;  any end -> queued, on a resume

Each function takes a row that its caller's transaction has locked.
"""

from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from service import limits
from service.database import now
from service.errors import ConflictError
from service.jobs.models import ACTIVE, Job, LogChunk, Status


def enqueue(session: Session, job: Job, lease_seconds: float) -> None:
    """For a new or an ended job. The caller wakes a worker once it has committed."""
    job.status, job.cancel_requested, job.deaths = Status.QUEUED, False, 0
    job.reached_target = job.error = job.finished_at = None
    job.queued_at = now(session)
    postpone(session, job, lease_seconds)


def claim(session: Session, lease_seconds: float) -> Job | None:
    """Start an attempt at the job that has waited longest."""
    oldest = select(Job).where(Job.status == Status.QUEUED).order_by(Job.number).limit(1)
    if job := session.scalar(oldest.with_for_update(skip_locked=True)):
        job.status = Status.RUNNING
        job.attempt += 1
        job.started_at = job.started_at or now(session)
        postpone(session, job, lease_seconds)
    return job


def postpone(session: Session, job: Job, lease_seconds: float) -> None:
    job.due_at = now(session) + timedelta(seconds=lease_seconds)


def request_cancel(session: Session, job: Job) -> None:
    """A running job is only flagged, so that its attempt can save a checkpoint first."""
    if job.status not in (*ACTIVE, Status.CANCELLED):
        raise ConflictError(f"The job has {job.status} already, so it cannot be cancelled.")
    job.cancel_requested = True
    if job.status == Status.QUEUED:
        _end(session, job, Status.CANCELLED)


def succeed(session: Session, job: Job, *, reached_target: bool | None) -> None:
    job.reached_target = reached_target
    _end(session, job, Status.SUCCEEDED)


def fail(session: Session, job: Job, error: str) -> None:
    job.error = error
    _end(session, job, Status.FAILED)


def release(session: Session, job: Job) -> None:
    """The attempt is over and the job is not: it waits for another, unless it was cancelled."""
    job.steps = job.checkpoint_steps  # Anything beyond it is lost.
    if job.cancel_requested:
        _end(session, job, Status.CANCELLED)
    else:
        job.status = Status.QUEUED
        job.queued_at = job.due_at = now(session)


def record_death(session: Session, job: Job, cause: str) -> None:
    """A death may be bad luck, so the job is tried again, but not for ever."""
    job.deaths += 1
    session.add(LogChunk(job_id=job.id, text=f"{cause}.\n"))
    if job.deaths >= limits.MAX_ATTEMPTS_WITHOUT_PROGRESS and not job.cancel_requested:
        fail(session, job, f"{cause}, and {job.deaths} attempts in a row have died without progress.")
    else:
        release(session, job)


def _end(session: Session, job: Job, status: Status) -> None:
    job.status, job.finished_at, job.due_at = status, now(session), None
