"""Kombu's SQLAlchemy transport on a SQLite file, made quick to deliver and tidy."""

import json
from queue import Empty
from typing import Any

import sqlalchemy as sa
from kombu.transport import sqlalchemy as kombu_sql

_OLDEST = "SELECT min(m.id) FROM kombu_message m JOIN kombu_queue q ON q.id = m.queue_id WHERE q.name = :queue"
_PEEK = sa.text(_OLDEST)
_TAKE = sa.text(f"DELETE FROM kombu_message WHERE id = ({_OLDEST}) RETURNING payload")  # noqa: S608 (a constant)


class Channel(kombu_sql.Channel):
    def _get(self, queue: str, timeout: float | None = None) -> Any:
        """Kombu's own takes the write lock for every poll, and keeps delivered rows for ever."""
        try:
            payload = self.session.scalar(_PEEK, {"queue": queue}) and self.session.scalar(_TAKE, {"queue": queue})
        finally:
            self.session.commit()
        if payload is None:
            raise Empty
        return json.loads(payload)


class Transport(kombu_sql.Transport):
    Channel = Channel
    polling_interval = 0.02

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        # Celery sends acknowledgements only between these calls, and gets no new message until it has.
        super().drain_events(connection, min(timeout or 0.1, 0.1))  # type: ignore[no-untyped-call]
