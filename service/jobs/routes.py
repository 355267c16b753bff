import functools
from typing import Annotated, Any

from fastapi import Body, Header, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from sqlalchemy import select

from rl.catalog.spec import Budget
from rl.errors import InvalidInputError
from service.acting.routes import AppServing
from service.acting.serving import Serving
from service.backends import Backends
from service.environments.routes import AppCatalog
from service.fleet.logic import Fleet
from service.jobs import curves, logic
from service.jobs.events import JobEvents
from service.jobs.models import Job, Metric
from service.jobs.schemas import EventQuery, JobFilter, JobSpec, JobView, MetricQuery, MetricView
from service.paging import Page, Paging, fetch_page
from service.routing import AppBackends, LogResponse, make_router
from service.waiting import CANCEL_SECONDS, AppWaiter, Waiter, Waiting
from service.work import logic as work
from service.work.models import Status

router = make_router("Jobs", "/v1/jobs")

_EXAMPLES: dict[str, Any] = {
    "Train and deploy": {"value": {"env": "CartPole-v1", "target_return": 475, "deploy": "cartpole"}},
    "Continuous actions": {"value": {"env": "Pendulum-v1", "target_return": -200, "deploy": "pendulum"}},
    "Choose everything": {
        "value": {
            "env": "Acrobot-v1",
            "algorithm": "ppo",
            "params": {"gamma": 0.99, "policy_hidden": [64, 64]},
            "steps": 200_000,
            "max_seconds": 120,
            "target_return": -100,
            "seed": 1,
            "name": "first try",
        }
    },
}
_EVENT = {"type": "object", "properties": {field: {"type": "string"} for field in ("event", "id", "data")}}
_EVENTS: dict[str, Any] = {"content": {"text/event-stream": {"schema": _EVENT}}}


class EventsResponse(StreamingResponse):
    """FastAPI's own class sends its status before the route runs, too early for a 404."""

    media_type = "text/event-stream"


class CSVResponse(StreamingResponse):
    media_type = "text/csv"


@router.post("", status_code=201)
async def submit_job(
    backends: AppBackends,
    catalog: AppCatalog,
    serving: AppServing,
    waiter: AppWaiter,
    spec: Annotated[JobSpec, Body(openapi_examples=_EXAMPLES)],
    waiting: Waiting,
    idempotency_key: Annotated[
        str | None, Header(min_length=1, max_length=200, description="A repeat with this key returns the same job.")
    ] = None,
) -> JobView:
    """Train a policy. The environment is tried first, and a failure there is a 422."""
    job_id = await run_in_threadpool(logic.find_repeat, backends, spec, idempotency_key)
    if job_id is None:
        description = await catalog.describe_within(spec.env, spec.env_params, spec.max_env_copies)
        job_id = await run_in_threadpool(logic.submit, backends, spec, description, idempotency_key)
    return await _view_when_ended(backends, serving, waiter, job_id, waiting.wait)


@router.get("")
def list_jobs(backends: AppBackends, wanted: Annotated[JobFilter, Query()]) -> Page[JobView]:
    """Newest first."""
    with backends.database.read() as session:
        query = logic.having(session, **wanted.model_dump(exclude=set(Paging.model_fields), exclude_none=True))
        return fetch_page(session, query, Job.number, wanted, functools.partial(JobView.of, fleet=Fleet(session)))


@router.get("/{job_id}")
async def get_job(
    backends: AppBackends, serving: AppServing, waiter: AppWaiter, job_id: str, waiting: Waiting
) -> JobView:
    return await _view_when_ended(backends, serving, waiter, job_id, waiting.wait)


@router.post("/{job_id}/cancel")
async def cancel_job(backends: AppBackends, serving: AppServing, waiter: AppWaiter, job_id: str) -> JobView:
    """Stop a job. It keeps its checkpoint and its best policy."""
    await run_in_threadpool(work.cancel, backends, Job, job_id)
    return await _view_when_ended(backends, serving, waiter, job_id, CANCEL_SECONDS)


@router.post("/{job_id}/resume")
async def resume_job(
    backends: AppBackends,
    serving: AppServing,
    waiter: AppWaiter,
    job_id: str,
    waiting: Waiting,
    budget: Annotated[Budget | None, Body(openapi_examples={"As it was": {"value": {}}})] = None,
) -> JobView:
    """Continue an ended job from its checkpoint. A new budget is a total. A target already reached is cleared."""
    await run_in_threadpool(logic.resume, backends, job_id, budget or Budget())
    return await _view_when_ended(backends, serving, waiter, job_id, waiting.wait)


@router.delete("/{job_id}", status_code=204)
async def delete_job(backends: AppBackends, serving: AppServing, job_id: str) -> None:
    """Remove a job with its policies and files. Refused while it runs, or a deployment could need it."""
    await run_in_threadpool(logic.delete, backends, job_id)
    await serving.refresh_quietly()


@router.get("/{job_id}/metrics")
def list_metrics(backends: AppBackends, job_id: str, wanted: Annotated[MetricQuery, Query()]) -> Page[MetricView]:
    """The learning curve, oldest first."""
    if wanted.points and wanted.cursor:
        raise InvalidInputError("cursor: with points the whole curve comes in one answer, so leave this out.")
    with backends.database.read() as session:
        job = work.find(session, Job, job_id)
        if wanted.points:
            return Page(items=list(map(MetricView.model_validate, curves.thinned(session, job.id, wanted.points))))
        query = select(Metric).where(Metric.job_id == job.id)
        return fetch_page(session, query, Metric.number, wanted, MetricView.model_validate, newest_first=False)


@router.get("/{job_id}/metrics.csv", response_class=CSVResponse)
def download_metrics(backends: AppBackends, job_id: str) -> CSVResponse:
    """The whole learning curve, with a column for each value."""
    with backends.database.read() as session:
        job = work.find(session, Job, job_id)
    headers = {"Content-Disposition": f'attachment; filename="{job.id}.csv"'}
    return CSVResponse(curves.as_csv(backends.database, job), headers=headers)


@router.get("/{job_id}/events", response_class=EventsResponse, responses={200: _EVENTS})
async def follow_job(
    backends: AppBackends,
    serving: AppServing,
    waiter: AppWaiter,
    job_id: str,
    wanted: Annotated[EventQuery, Query()],
    last_event_id: Annotated[int, Header(ge=0, lt=2**63, description="Go on after this event.")] = 0,
) -> EventsResponse:
    """Server-sent events: a `metric` for each point of the curve, the `job` at each change, and the job at its `end`.

    If the stream closes before `end`, connect again with `Last-Event-ID`.
    """
    job = await _view_when_ended(backends, serving, waiter, job_id, 0)
    events = JobEvents(backends, job.id, last_event_id, wanted.points)
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return EventsResponse(events.stream(waiter, functools.partial(_serve_result, serving)), headers=headers)


@router.get("/{job_id}/logs", response_class=LogResponse)
def get_logs(backends: AppBackends, job_id: str) -> LogResponse:
    """What the trainer and the environment printed, with the traceback of any failure."""
    return LogResponse(work.log_of(backends, Job, job_id))


async def _view_when_ended(
    backends: Backends, serving: Serving, waiter: Waiter, job_id: str, seconds: float
) -> JobView:
    def view() -> JobView:
        with backends.database.read() as session:
            return JobView.of(work.find(session, Job, job_id), Fleet(session))

    await waiter.until(lambda: work.has_ended(backends, Job, job_id), seconds)
    await _serve_result(serving, job := await run_in_threadpool(view))
    return job


async def _serve_result(serving: Serving, job: JobView) -> None:
    """So that whoever has seen the job succeed gets its policy next."""
    if job.status == Status.SUCCEEDED and job.spec.deploy:
        await serving.refresh_quietly()
