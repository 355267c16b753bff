import asyncio
import time
from typing import Annotated, Any

from fastapi import Body, Header, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from sqlalchemy import select

from rl.catalog.spec import Budget
from service.acting.routes import AppServing
from service.acting.serving import Serving
from service.backends import Backends
from service.environments.routes import AppCatalog
from service.jobs import logic
from service.jobs.models import ACTIVE, Job, LogChunk, Metric, Status
from service.jobs.schemas import JobFilter, JobSpec, JobView, MetricView, Waiting
from service.paging import Page, Paging, fetch_page
from service.routing import AppBackends, make_router

router = make_router("Jobs", "/v1/jobs")

_CANCEL_WAIT_SECONDS = 1.8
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


@router.post("", status_code=201)
async def submit_job(
    backends: AppBackends,
    catalog: AppCatalog,
    serving: AppServing,
    spec: Annotated[JobSpec, Body(openapi_examples=_EXAMPLES)],
    waiting: Annotated[Waiting, Query()],
    idempotency_key: Annotated[
        str | None, Header(min_length=1, max_length=200, description="A repeat with this key returns the same job.")
    ] = None,
) -> JobView:
    """Train a policy. The environment is tried first, and a failure there is a 422."""
    job_id = await run_in_threadpool(logic.find_repeat, backends, spec, idempotency_key)
    if job_id is None:
        description = await catalog.describe(spec.env, spec.env_params)
        job_id = await run_in_threadpool(logic.submit, backends, spec, description, idempotency_key)
    return await _view_when_ended(backends, serving, job_id, waiting.wait)


@router.get("")
def list_jobs(backends: AppBackends, wanted: Annotated[JobFilter, Query()]) -> Page[JobView]:
    """Newest first."""
    query = select(Job).filter_by(**wanted.model_dump(exclude=set(Paging.model_fields), exclude_none=True))
    with backends.database.read() as session:
        return fetch_page(session, query, Job.number, wanted, JobView.of)


@router.get("/{job_id}")
async def get_job(
    backends: AppBackends, serving: AppServing, job_id: str, waiting: Annotated[Waiting, Query()]
) -> JobView:
    return await _view_when_ended(backends, serving, job_id, waiting.wait)


@router.post("/{job_id}/cancel")
async def cancel_job(backends: AppBackends, serving: AppServing, job_id: str) -> JobView:
    """Stop a job. It keeps its checkpoint and its best policy."""
    await run_in_threadpool(logic.cancel, backends, job_id)
    return await _view_when_ended(backends, serving, job_id, _CANCEL_WAIT_SECONDS)


@router.post("/{job_id}/resume")
async def resume_job(
    backends: AppBackends,
    serving: AppServing,
    job_id: str,
    waiting: Annotated[Waiting, Query()],
    budget: Annotated[Budget | None, Body(openapi_examples={"As it was": {"value": {}}})] = None,
) -> JobView:
    """Continue an ended job from its checkpoint. A new budget is a total. A target already reached is cleared."""
    await run_in_threadpool(logic.resume, backends, job_id, budget or Budget())
    return await _view_when_ended(backends, serving, job_id, waiting.wait)


@router.delete("/{job_id}", status_code=204)
async def delete_job(backends: AppBackends, serving: AppServing, job_id: str) -> None:
    """Remove a job with its policies and files. Refused while it runs, or a deployment could need it."""
    await run_in_threadpool(logic.delete, backends, job_id)
    await serving.refresh_quietly()


@router.get("/{job_id}/metrics")
def list_metrics(backends: AppBackends, job_id: str, paging: Annotated[Paging, Query()]) -> Page[MetricView]:
    """The learning curve, oldest first."""
    with backends.database.read() as session:
        query = select(Metric).where(Metric.job_id == logic.find(session, job_id).id)
        return fetch_page(session, query, Metric.number, paging, MetricView.model_validate, newest_first=False)


@router.get("/{job_id}/logs", response_class=PlainTextResponse)
def get_logs(backends: AppBackends, job_id: str) -> PlainTextResponse:
    """What the trainer and the environment printed, with the traceback of any failure."""
    with backends.database.read() as session:
        chunks = select(LogChunk.text).where(LogChunk.job_id == logic.find(session, job_id).id)
        text = "".join(session.scalars(chunks.order_by(LogChunk.number)))
    return PlainTextResponse(text, headers={"X-Content-Type-Options": "nosniff"})


async def _view_when_ended(backends: Backends, serving: Serving, job_id: str, seconds: float) -> JobView:
    def look(*, must_answer: bool) -> JobView | None:
        with backends.database.read() as session:
            if not must_answer and session.scalar(select(Job.status).where(Job.id == job_id)) in ACTIVE:
                return None
            return JobView.of(logic.find(session, job_id))

    start = time.monotonic()
    while not (view := await run_in_threadpool(look, must_answer=time.monotonic() - start >= seconds)):
        # Often at first and rarely later, so that the answer is never late by more than a small share of the wait.
        await asyncio.sleep(min(0.02 + (time.monotonic() - start) / 100, 0.25))
    if view.status == Status.SUCCEEDED and view.spec.deploy:
        await serving.refresh_quietly()  # So that whoever has seen the job succeed gets its policy next.
    return view
