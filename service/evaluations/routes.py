from typing import Annotated, Any

from fastapi import Body, Query
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from service.backends import Backends
from service.environments.routes import AppCatalog
from service.evaluations import logic
from service.evaluations.models import Evaluation
from service.evaluations.schemas import EvaluationSpec, EvaluationView
from service.fleet.logic import Fleet
from service.paging import Page, Paging, fetch_page
from service.routing import AppBackends, LogResponse, make_router
from service.waiting import CANCEL_SECONDS, AppWaiter, Waiter, Waiting
from service.work import logic as work

router = make_router("Evaluations", "/v1/evaluations")

_EXAMPLES: dict[str, Any] = {
    "Greedy against sampled actions": {
        "value": {"candidates": [{"deployment": "cartpole"}, {"deployment": "cartpole", "deterministic": False}]}
    }
}


@router.post("", status_code=201)
async def submit_evaluation(
    backends: AppBackends,
    catalog: AppCatalog,
    waiter: AppWaiter,
    spec: Annotated[EvaluationSpec, Body(openapi_examples=_EXAMPLES)],
    waiting: Waiting,
) -> EvaluationView:
    """Have policies, deployments and the environment's own rule play the same episodes, and compare them in pairs."""
    spec, entrants = await run_in_threadpool(logic.resolve, backends, spec)
    assert spec.env is not None
    description = await catalog.describe_within(spec.env, spec.env_params, spec.max_env_copies)
    evaluation_id = await run_in_threadpool(logic.submit, backends, spec, entrants, description)
    return await _view_when_ended(backends, waiter, evaluation_id, waiting.wait)


@router.get("")
def list_evaluations(backends: AppBackends, paging: Annotated[Paging, Query()]) -> Page[EvaluationView]:
    """Newest first."""
    with backends.database.read() as session:
        fleet = Fleet(session)
        return fetch_page(
            session, select(Evaluation), Evaluation.number, paging, lambda row: EvaluationView.of(row, fleet)
        )


@router.get("/{evaluation_id}")
async def get_evaluation(
    backends: AppBackends, waiter: AppWaiter, evaluation_id: str, waiting: Waiting
) -> EvaluationView:
    return await _view_when_ended(backends, waiter, evaluation_id, waiting.wait)


@router.post("/{evaluation_id}/cancel")
async def cancel_evaluation(backends: AppBackends, waiter: AppWaiter, evaluation_id: str) -> EvaluationView:
    await run_in_threadpool(work.cancel, backends, Evaluation, evaluation_id)
    return await _view_when_ended(backends, waiter, evaluation_id, CANCEL_SECONDS)


@router.delete("/{evaluation_id}", status_code=204)
def delete_evaluation(backends: AppBackends, evaluation_id: str) -> None:
    """Refused while it runs."""
    logic.delete(backends, evaluation_id)


@router.get("/{evaluation_id}/logs", response_class=LogResponse)
def get_evaluation_logs(backends: AppBackends, evaluation_id: str) -> LogResponse:
    """What the environment printed, with the traceback of any failure."""
    return LogResponse(work.log_of(backends, Evaluation, evaluation_id))


async def _view_when_ended(backends: Backends, waiter: Waiter, evaluation_id: str, seconds: float) -> EvaluationView:
    def view() -> EvaluationView:
        with backends.database.read() as session:
            return EvaluationView.of(work.find(session, Evaluation, evaluation_id), Fleet(session))

    await waiter.until(lambda: work.has_ended(backends, Evaluation, evaluation_id), seconds)
    return await run_in_threadpool(view)
