"""Routes about the service itself."""

from collections.abc import Callable
from typing import Annotated

from fastapi.responses import PlainTextResponse
from sqlalchemy import select

from service import limits, metrics
from service.errors import UnavailableError
from service.jobs.models import Job
from service.routing import AppBackends, held, make_router

router = make_router("Service")


@router.get("/healthz")
async def check_alive() -> dict[str, str]:
    """The process answers."""
    return {"status": "alive"}


@router.get("/readyz")
def check_ready(
    backends: AppBackends, worker_is_ready: Annotated[Callable[[], bool], held("worker_is_ready")]
) -> dict[str, str]:
    """A job could be taken: the database answers and, under `rlyard up`, the worker has warmed up."""
    with backends.database.read() as session:
        session.execute(select(Job.number).limit(1))
    if not worker_is_ready():
        raise UnavailableError("The worker is starting.")
    return {"status": "ready"}


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(backends: AppBackends) -> PlainTextResponse:
    """For Prometheus."""
    return PlainTextResponse(metrics.exposition(backends.database), media_type="text/plain; version=0.0.4")


@router.get("/v1/limits")
async def get_limits(backends: AppBackends) -> dict[str, int | float]:
    """Every limit."""
    settings = backends.settings.model_dump(
        include={"probe_seconds", "hang_seconds", "max_waiting_requests", "search_processes", "max_waiting_searches"}
    )
    return limits.all_limits() | settings
