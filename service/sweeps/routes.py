import asyncio
from typing import Annotated, Any

from fastapi import Body, Query
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from rl.envs.description import Description
from service.acting.routes import AppServing
from service.backends import Backends
from service.environments.catalog import Catalog
from service.environments.routes import AppCatalog
from service.fleet.logic import Fleet
from service.jobs.schemas import JobSpec
from service.paging import Page, Paging, fetch_page
from service.routing import AppBackends, make_router
from service.sweeps import logic
from service.sweeps.models import Sweep
from service.sweeps.ranking import view_of
from service.sweeps.schemas import Settings, SweepSpec, SweepView
from service.waiting import CANCEL_SECONDS, AppWaiter, Waiter, Waiting

router = make_router("Sweeps", "/v1/sweeps")

_MOST_TRIED_AT_ONCE = 4
_EXAMPLES: dict[str, Any] = {
    "Two algorithms, two discounts": {
        "value": {
            "base": {"env": "CartPole-v1", "steps": 5000},
            "variants": [{"algorithm": "ppo"}, {"algorithm": "dqn"}],
            "grid": {"params.gamma": [0.9, 0.99]},
            "seeds": [0, 1, 2],
        }
    }
}


@router.post("", status_code=201)
async def submit_sweep(
    backends: AppBackends,
    catalog: AppCatalog,
    waiter: AppWaiter,
    sweep: Annotated[SweepSpec, Body(openapi_examples=_EXAMPLES)],
    waiting: Waiting,
) -> SweepView:
    """Train each variant at each point of the grid with each seed. If any of those is invalid, none is started."""
    specs = await run_in_threadpool(logic.specs_of, sweep)
    envs = await _describe_all(catalog, sweep.settings(), specs)
    sweep_id = await run_in_threadpool(logic.submit, backends, sweep, specs, envs)
    return await _view_when_ended(backends, waiter, sweep_id, waiting.wait)


@router.get("")
def list_sweeps(backends: AppBackends, paging: Annotated[Paging, Query()]) -> Page[SweepView]:
    """Newest first."""
    with backends.database.read() as session:
        fleet = Fleet(session)
        return fetch_page(session, select(Sweep), Sweep.number, paging, lambda sweep: view_of(session, sweep, fleet))


@router.get("/{sweep_id}")
async def get_sweep(backends: AppBackends, waiter: AppWaiter, sweep_id: str, waiting: Waiting) -> SweepView:
    return await _view_when_ended(backends, waiter, sweep_id, waiting.wait)


@router.post("/{sweep_id}/cancel")
async def cancel_sweep(backends: AppBackends, waiter: AppWaiter, sweep_id: str) -> SweepView:
    """Cancel those of its jobs that have not ended."""
    await run_in_threadpool(logic.cancel, backends, sweep_id)
    return await _view_when_ended(backends, waiter, sweep_id, CANCEL_SECONDS)


@router.delete("/{sweep_id}", status_code=204)
async def delete_sweep(backends: AppBackends, serving: AppServing, sweep_id: str) -> None:
    """Remove it with all its jobs. Refused if any of them runs, or a deployment could need it."""
    await run_in_threadpool(logic.delete, backends, sweep_id)
    await serving.refresh_quietly()


async def _describe_all(
    catalog: Catalog, all_settings: list[Settings], specs: list[JobSpec]
) -> dict[str, Description | None]:
    """Each environment is tried once, and a few at a time, so that other submissions still get their turn."""

    async def describe(settings: Settings, spec: JobSpec) -> tuple[str, Description | None]:
        with logic.blaming(settings):
            return logic.env_key(spec), await catalog.describe_within(spec.env, spec.env_params, spec.max_env_copies)

    distinct = list({logic.env_key(pair[1]): pair for pair in zip(all_settings, specs, strict=True)}.values())
    envs: dict[str, Description | None] = {}
    for start in range(0, len(distinct), _MOST_TRIED_AT_ONCE):
        envs.update(await asyncio.gather(*(describe(*pair) for pair in distinct[start : start + _MOST_TRIED_AT_ONCE])))
    return envs


async def _view_when_ended(backends: Backends, waiter: Waiter, sweep_id: str, seconds: float) -> SweepView:
    def view() -> SweepView:
        with backends.database.read() as session:
            return view_of(session, logic.find(session, sweep_id), Fleet(session))

    await waiter.until(lambda: logic.has_ended(backends, sweep_id), seconds)
    return await run_in_threadpool(view)
