import functools
import itertools
import socket
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from service.backends import Backends
from service.database import new_id, now
from service.fleet.models import Worker
from service.work.models import Lane


class Fleet:
    """The live workers, read once and only if needed."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @functools.cached_property
    def workers(self) -> Sequence[Worker]:
        alive = select(Worker).where(Worker.alive_until > now(self._session))
        return self._session.scalars(alive.order_by(Worker.started_at)).all()

    def why_not(self, lane: Lane) -> str | None:
        """Why no worker could take such work, even with a free slot."""
        listening = [worker for worker in self.workers if lane.queue in worker.queues]
        if not listening:
            return f"No live worker takes the queue {lane.queue}. Start one with: rlyard worker --queue {lane.queue}"
        if not any(lane.device in worker.devices for worker in listening):
            return f"No live worker on the queue {lane.queue} has a {lane.device} device."
        return None


class Presence:
    """One worker's own entry."""

    def __init__(self, backends: Backends, devices: list[str]) -> None:
        self._backends, settings = backends, backends.settings
        self.id = new_id("worker")
        self.lanes = list(itertools.starmap(Lane, itertools.product(settings.queues, devices)))
        self._row = Worker(
            id=self.id, host=socket.gethostname(), slots=settings.slots, queues=settings.queues, devices=devices
        )

    def beat(self) -> None:
        """Also forgets the workers that died without a word. One that was only paused comes back."""
        row = self._row
        with self._backends.database.write() as session:
            row.last_heartbeat = time = now(session)
            row.started_at = row.started_at or time
            row.alive_until = time + timedelta(seconds=self._backends.settings.lease_seconds)
            dead = select(Worker.id).where(Worker.alive_until < time).with_for_update(skip_locked=True)
            session.execute(delete(Worker).where(Worker.id.in_(dead)))
            session.merge(row)

    def leave(self) -> None:
        with self._backends.database.write() as session:
            session.execute(delete(Worker).where(Worker.id == self.id))
