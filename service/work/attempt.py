"""What every attempt reads and writes.

An attempt that has lost its lease may still be running somewhere. So each write checks, in its own
transaction, that the work is still this attempt's.

An outage of the database or the storage is no fault of the work, so the attempt waits for it to end. A commit
that raised may still have landed, so every write must bear being repeated.
"""

import functools
import logging
import threading
import time
from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from rl.errors import cause
from service.backends import Backends
from service.database import is_outage
from service.storage import StorageOutageError
from service.work import lifecycle
from service.work.models import LogChunk, Status, Work

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 0.25

Kind = TypeVar("Kind", bound=Work)
Owner = TypeVar("Owner", bound="Attempt[Any]")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


class StaleAttemptError(Exception):
    """The work has moved on without this attempt."""


def fenced(
    write: Callable[Concatenate[Owner, Session, Kind, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Gives a method a transaction and the work's locked row, provided that it is still this attempt's."""

    @functools.wraps(write)
    def guarded(attempt: Owner, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        def once() -> Result:
            with attempt.backends.database.write() as session:
                work = attempt.own(session, select(attempt.kind).with_for_update())
                return write(attempt, session, work, *arguments, **options)

        return attempt.patiently(once)

    return guarded


class Attempt(Generic[Kind]):
    def __init__(self, backends: Backends, work: Kind, shutdown: threading.Event) -> None:
        self.backends, self.shutdown = backends, shutdown
        self.kind, self.id, self.number = type(work), work.id, work.attempt

    def __str__(self) -> str:
        return f"Attempt {self.number} at {self.id}"

    def record(self, event: Any) -> None:
        """Keep something that the child process has reported."""
        raise NotImplementedError

    def succeed(self, result: Any) -> None:
        raise NotImplementedError

    def is_cancelled(self) -> bool:
        def look() -> bool:
            with self.backends.database.read() as session:
                return self.own(session, select(self.kind.cancel_requested))

        return self.patiently(look)

    @fenced
    def renew_lease(self, session: Session, work: Work) -> None:
        lifecycle.renew_lease(session, work, self.backends.settings.lease_seconds)

    @fenced
    def log(self, session: Session, work: Work, text: str) -> None:
        session.add(LogChunk(work_id=work.id, text=text))

    @fenced
    def fail(self, session: Session, work: Work, error: str) -> None:
        lifecycle.fail(session, work, error)

    @fenced
    def release(self, session: Session, work: Work) -> None:
        lifecycle.release(session, work)

    @fenced
    def record_death(self, session: Session, work: Work, cause: str) -> None:
        lifecycle.record_death(session, work, cause)

    def own(self, session: Session, query: Select[Result]) -> Result:
        kind = self.kind
        found = session.scalar(
            query.where(kind.id == self.id, kind.attempt == self.number, kind.status == Status.RUNNING)
        )
        if found is None:
            raise StaleAttemptError
        return found

    def patiently(self, action: Callable[[], Result]) -> Result:
        """Try again until an outage ends, or the worker stops, or the work is cancelled."""
        give_up_at = None
        while True:
            try:
                return action()
            except Exception as error:
                is_storage = isinstance(error, StorageOutageError)
                if not (is_storage or is_outage(error)):
                    raise
                if give_up_at is None:
                    give_up_at = time.monotonic() + self.backends.settings.outage_seconds
                    logger.warning("%s waits for an outage to end: %s", self, cause(error))
                    if is_storage:
                        self.log(f"{error} Waiting for it.\n")
                is_over = time.monotonic() > give_up_at or (is_storage and self.is_cancelled())
                if is_over or self.shutdown.wait(_RETRY_SECONDS):
                    raise
