"""Who goes next."""

from collections.abc import Sequence

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from service.backends import Backends
from service.evaluations.models import Evaluation
from service.jobs.models import Job
from service.work import lifecycle
from service.work.models import Lane, Status, Work

KINDS: tuple[type[Work], ...] = (Job, Evaluation)


def claim(backends: Backends, worker_id: str, lanes: Sequence[Lane]) -> Work | None:
    """Start an attempt at the work of lowest rank that was submitted first."""
    with backends.database.write() as session:
        # Locking every line's head would hide from other workers the ones that this does not take.
        for head in heads(session, lanes):
            line = _line(type(head), head.lane).with_for_update(skip_locked=True)
            if work := session.scalar(line.execution_options(populate_existing=True)):
                lifecycle.start(session, work, worker_id, backends.settings.lease_seconds)
                return work
    return None


def heads(session: Session, lanes: Sequence[Lane]) -> list[Work]:
    """The first of each kind in each lane, in the order of their turns."""
    found = (session.scalar(_line(kind, lane)) for kind in KINDS for lane in lanes)
    return sorted(filter(None, found), key=lambda work: (work.rank, work.created_at))


def _line(kind: type[Work], lane: Lane) -> Select[Work]:
    return select(kind).filter_by(status=Status.QUEUED, **lane._asdict()).order_by(kind.rank, kind.number).limit(1)
