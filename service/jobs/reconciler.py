"""Repairs what deaths and lost messages leave behind. Every process runs it, and running it twice is harmless."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from service.backends import Backends
from service.database import now
from service.jobs import lifecycle
from service.jobs.models import Job, Status
from service.periodic import Periodic

# Keeps the transaction short, however long the queue is.
_MOST_JOBS_AT_ONCE = 100


def reconcile(backends: Backends) -> None:
    """Requeue the jobs whose lease has expired, and publish again for those that have waited a whole lease."""
    with backends.database.write() as session:
        for job in _due(session, Status.RUNNING):
            lifecycle.record_death(session, job, "The job's worker stopped answering")
        waiting = _due(session, Status.QUEUED)
        for job in waiting:
            lifecycle.postpone(session, job, backends.settings.lease_seconds)
    for _ in waiting:
        backends.broker.wake_a_worker()


def reconciling(backends: Backends) -> Periodic:
    return Periodic(lambda: reconcile(backends), seconds=min(backends.settings.lease_seconds / 4, 1))


def _due(session: Session, status: Status) -> Sequence[Job]:
    due = select(Job).where(Job.status == status, Job.due_at <= now(session)).order_by(Job.number)
    return session.scalars(due.limit(_MOST_JOBS_AT_ONCE).with_for_update(skip_locked=True)).all()
