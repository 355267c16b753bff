"""A job as server-sent events.

They are read from the database, so any API process can go on where another left off. An event's id is the
number of the last metric before it.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

import orjson
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event

from service import problems
from service.backends import Backends
from service.fleet.logic import Fleet
from service.jobs import curves
from service.jobs.models import Job
from service.jobs.schemas import JobView
from service.waiting import Waiter
from service.work.logic import find
from service.work.models import ACTIVE

_POLL_SECONDS = 0.2
_PING_SECONDS = 10


class JobEvents:
    def __init__(self, backends: Backends, job_id: str, last_id: int, points: int | None) -> None:
        self._database, self._job_id, self._last_id = backends.database, job_id, last_id
        self._points = None if last_id else points

    async def stream(
        self, waiter: Waiter, before_showing: Callable[[JobView], Awaitable[None]]
    ) -> AsyncIterator[bytes]:
        shown, sent_at = None, time.monotonic()
        while not waiter.is_stopping():
            try:
                job, text, is_behind = await run_in_threadpool(self._look)
            except problems.EXPECTED:
                return  # The client reconnects, and is then told why.
            if job != shown and not is_behind:
                await before_showing(job)
                text, shown = text + self._event("job", job.model_dump_json()), job
            if text or time.monotonic() - sent_at > _PING_SECONDS:
                yield text or KEEPALIVE_COMMENT
                sent_at = time.monotonic()
            if is_behind:
                continue
            if job.status not in ACTIVE:
                yield self._event("end", job.model_dump_json())
                return
            await asyncio.sleep(_POLL_SECONDS)

    def _look(self) -> tuple[JobView, bytes, bool]:
        with self._database.read() as session:
            # The job first, so that all the metrics of an ended job are read.
            job = JobView.of(find(session, Job, self._job_id), Fleet(session))
            if self._points:
                metrics, self._points = curves.thinned(session, job.id, self._points), None
            else:
                metrics = curves.after(session, job.id, self._last_id)
        return job, self._metric_events(metrics), len(metrics) >= curves.CHUNK

    def _metric_events(self, metrics: Sequence[curves.Point]) -> bytes:
        events = []
        for number, steps, seconds, values in metrics:
            self._last_id = number
            point = {"steps": steps, "seconds": seconds, "values": values}
            events.append(self._event("metric", orjson.dumps(point).decode()))
        return b"".join(events)

    def _event(self, name: str, data: str) -> bytes:
        return format_sse_event(event=name, data_str=data, id=str(self._last_id))
