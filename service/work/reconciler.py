"""Requeues the work of workers that have gone silent. Every process runs it, and running it twice is harmless."""

import time

from sqlalchemy import select

from service.backends import Backends
from service.database import now
from service.periodic import Periodic
from service.work import lifecycle
from service.work.line import KINDS
from service.work.models import Status


class Reconciler:
    """Nobody can renew a lease while the database is away, so after a gap all workers get a whole lease to do so."""

    def __init__(self, backends: Backends) -> None:
        self._database, self._lease_seconds = backends.database, backends.settings.lease_seconds
        self._seen_at = self._trusted_from = time.monotonic()

    def running(self) -> Periodic:
        return Periodic(self.reconcile, seconds=min(self._lease_seconds / 4, 1))

    def reconcile(self) -> None:
        with self._database.write() as session:
            expired = [
                work
                for kind in KINDS
                for work in session.scalars(
                    select(kind)
                    .where(kind.status == Status.RUNNING, kind.lease_until <= now(session))
                    .with_for_update(skip_locked=True)
                )
            ]
            if self._was_there_throughout():
                for work in expired:
                    lifecycle.record_death(session, work, f"The {work.noun}'s worker stopped answering")

    def _was_there_throughout(self) -> bool:
        before, self._seen_at = self._seen_at, time.monotonic()
        if self._seen_at - before > self._lease_seconds * 2 / 3:
            self._trusted_from = self._seen_at + self._lease_seconds
        return self._seen_at >= self._trusted_from
