import asyncio
from typing import Annotated

from fastapi import Path, Query

from rl.catalog.algorithms import ALGORITHMS
from rl.errors import RLError
from service.environments.catalog import Catalog
from service.environments.schemas import AlgorithmView, EnvironmentPaging, EnvironmentView
from service.errors import NotFoundError
from service.paging import Page
from service.routing import held, make_router

router = make_router("Catalogues", "/v1")

AppCatalog = Annotated[Catalog, held("catalog")]


@router.get("/algorithms")
async def list_algorithms() -> Page[AlgorithmView]:
    """What each algorithm needs, and its parameters."""
    return Page(items=[AlgorithmView.of(algorithm) for algorithm in ALGORITHMS.values()])


@router.get("/environments")
async def list_environments(
    catalog: AppCatalog, paging: Annotated[EnvironmentPaging, Query()]
) -> Page[EnvironmentView]:
    """What can be trained on here. Each environment is tried, so the first call takes a few seconds."""

    async def view(env_id: str) -> EnvironmentView | None:
        try:
            return EnvironmentView.of(env_id, await catalog.describe(env_id, {}))
        except RLError:
            return None

    waiting = [env_id for env_id in await catalog.ids() if env_id > (paging.cursor or "")]
    items: list[EnvironmentView] = []
    while waiting and (room := paging.limit - len(items)):
        items += filter(None, await asyncio.gather(*map(view, waiting[:room])))
        del waiting[:room]
    return Page(items=items, next=items[-1].id if waiting else None)


@router.get("/environments/{env_id:path}")
async def get_environment(
    catalog: AppCatalog, env_id: Annotated[str, Path(openapi_examples={"CartPole": {"value": "CartPole-v1"}})]
) -> EnvironmentView:
    """One environment. If it is registered but cannot be used, a 422 says why."""
    if env_id not in await catalog.ids():
        raise NotFoundError("environment", env_id)
    return EnvironmentView.of(env_id, await catalog.describe(env_id, {}))
