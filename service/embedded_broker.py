"""Kombu's SQLAlchemy transport on a SQLite file, made quick to deliver and tidy."""

import json
import sqlite3
from functools import cached_property
from queue import Empty
from typing import Any

from kombu.transport import sqlalchemy as kombu_sql
from sqlalchemy.exc import IntegrityError, OperationalError

_OLDEST = "SELECT min(m.id) FROM kombu_message m JOIN kombu_queue q ON q.id = m.queue_id WHERE q.name = ?"
_TAKE = f"DELETE FROM kombu_message WHERE id = ({_OLDEST}) RETURNING payload"  # noqa: S608 (a constant)


class Channel(kombu_sql.Channel):
    @cached_property
    def _polling_connection(self) -> sqlite3.Connection:
        """Its own, since borrowing one from the pool would cost as much as the poll."""
        return sqlite3.connect(self.session.get_bind().url.database)

    def _get_or_create(self, queue: str) -> Any:
        try:
            return super()._get_or_create(queue)  # type: ignore[no-untyped-call]
        except IntegrityError:  # Another process has just created it.
            self.session.rollback()
            return self._get_or_create(queue)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        """Kombu's own takes the write lock for every poll, and keeps delivered rows for ever."""
        try:
            with self._polling_connection as driver:
                is_waiting = driver.execute(_OLDEST, [queue]).fetchall() != [(None,)]
                taken = driver.execute(_TAKE, [queue]).fetchall() if is_waiting else []
        except sqlite3.OperationalError as error:  # As the type on which Celery reconnects.
            raise OperationalError(_TAKE, None, error) from error
        if not taken:
            raise Empty
        return json.loads(taken[0][0])


class Transport(kombu_sql.Transport):
    Channel = Channel
    polling_interval = 0.02

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        # Celery sends acknowledgements only between these calls, and gets no new message until it has.
        super().drain_events(connection, min(timeout or 0.1, 0.1))  # type: ignore[no-untyped-call]
