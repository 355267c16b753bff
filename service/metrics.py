"""Prometheus metrics. Every label has a bounded set of values, whatever callers send.

Each API process counts in files in one folder, so that any of them can answer for all. That folder
must be named in PROMETHEUS_MULTIPROC_DIR before this module is imported.
"""

import functools
import time
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service import limits
from service.database import Database, now
from service.jobs.models import Job
from service.work.models import Status

# Where in a request's scope an endpoint outside FastAPI names its route.
ROUTE = "rlyard.route"

_BUCKETS = (1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_METHODS = {"GET", "POST", "PUT", "DELETE"}
_REQUESTS = Counter("rlyard_requests", "HTTP requests.", ["method", "route", "status"])
_REQUEST_SECONDS = Histogram("rlyard_request_seconds", "Time to answer.", ["method", "route"], buckets=_BUCKETS)
_ACTIONS = Counter("rlyard_deployment_actions", "Actions given.", ["deployment", "side"])
_ANSWER_SECONDS = Histogram(
    "rlyard_deployment_seconds",
    "Time to work out an answer, over any protocol.",
    ["deployment", "side"],
    buckets=_BUCKETS,
)
_labelled: set[str] = set()


class SideMeter:
    """For one side of a deployment: "primary" or "canary"."""

    def __init__(self, deployment: str, side: str) -> None:
        if len(_labelled) < limits.MAX_DEPLOYMENTS_IN_METRICS:
            _labelled.add(deployment)
        labels = deployment if deployment in _labelled else "(other)", side
        self._actions, self._seconds = _ACTIONS.labels(*labels), _ANSWER_SECONDS.labels(*labels)

    def record(self, actions: int, seconds: float) -> None:
        self._actions.inc(actions)
        self._seconds.observe(seconds)


class Measured:
    """Counts and times every HTTP request, under its route's template."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500

        def note_status(message: Message) -> Any:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            return await self._app(scope, receive, note_status)
        finally:
            route = scope.get(ROUTE) or getattr(scope.get("route"), "path", "(other)")
            count, seconds = _meters(scope["method"] if scope["method"] in _METHODS else "(other)", route, status)
            count.inc()
            seconds.observe(time.perf_counter() - start)


@functools.cache
def _meters(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _REQUEST_SECONDS.labels(method, route)


class _Jobs(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        is_up = functools.partial(GaugeMetricFamily, "rlyard_database_up", "Whether the database answers.")
        try:
            with self._database.read() as session:
                counts = dict(session.execute(select(Job.status, func.count()).group_by(Job.status)).all())
                oldest = session.scalar(select(func.min(Job.queued_at)).where(Job.status == Status.QUEUED))
                waited = (now(session) - oldest).total_seconds() if oldest else 0
        except SQLAlchemyError:
            yield is_up(0)
            return
        jobs = GaugeMetricFamily("rlyard_jobs", "Jobs in each status.", labels=["status"])
        for status in Status:
            jobs.add_metric([status], counts.get(status, 0))
        yield from (is_up(1), jobs)
        yield GaugeMetricFamily("rlyard_queue_wait_seconds", "How long the oldest queued job has waited.", waited)


def exposition(database: Database) -> bytes:
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_Jobs(database))
    return generate_latest(registry)
