import asyncio
import email.message
import functools
import pathlib
from typing import Annotated, Any

import anyio
from fastapi import Path, Query, Request

from rl.catalog.algorithms import ALGORITHMS
from rl.envs import atari
from rl.errors import InvalidInputError, RLError, brief
from service.environments import stored
from service.environments.catalog import Catalog
from service.environments.schemas import UPLOAD_BODY, AlgorithmView, EnvironmentPaging, EnvironmentView, Upload
from service.errors import NotFoundError
from service.paging import Page
from service.routing import AppBackends, held, make_router

router = make_router("Environments", "/v1")

AppCatalog = Annotated[Catalog, held("catalog")]


@router.get("/algorithms")
async def list_algorithms() -> Page[AlgorithmView]:
    """What each algorithm needs, and its parameters."""
    return _algorithms()


@router.get("/environments")
async def list_environments(
    catalog: AppCatalog, paging: Annotated[EnvironmentPaging, Query()]
) -> Page[EnvironmentView]:
    """What can be trained on here, with the Atari games last. Each is tried, so a first call takes some seconds."""

    def place(env_id: str) -> tuple[Any, ...]:
        return env_id.startswith(atari.PREFIX), env_id

    async def view(env_id: str) -> EnvironmentView | None:
        try:
            return EnvironmentView.of(env_id, await catalog.describe(env_id, {}))
        except RLError:
            return None

    waiting = sorted(
        (env_id for env_id in await catalog.ids() if place(env_id) > place(paging.cursor or "")), key=place
    )
    items: list[EnvironmentView] = []
    while waiting and (room := paging.limit - len(items)):
        items += filter(None, await asyncio.gather(*map(view, waiting[:room])))
        del waiting[:room]
    return Page(items=items, next=items[-1].id if waiting else None)


@router.post("/environments", status_code=201, openapi_extra={"requestBody": UPLOAD_BODY})
async def store_environment(
    catalog: AppCatalog, request: Request, query: Annotated[Upload, Query()]
) -> EnvironmentView:
    """Store an MDP, a set of TPTP problems or Python source as JSON, or an MDP as `text/csv` with `id`.

    Its id then works as a job's `env`.
    """
    header = email.message.Message()
    header["Content-Type"] = request.headers.get("content-type", "")
    if (media_type := header.get_content_type()) not in UPLOAD_BODY["content"]:
        raise InvalidInputError(f"Content-Type: expected application/json or text/csv; got {brief(media_type)}.")
    if (media_type == "text/csv") != (query.id is not None):
        raise InvalidInputError("id: a CSV file needs it in the query, and a JSON document has it inside.")
    # Through a file to a child process: reading millions of rows here would hold up every other request.
    async with anyio.NamedTemporaryFile() as upload:
        async for chunk in request.stream():
            await upload.write(chunk)
        await upload.flush()
        encoding = header.get_content_charset("utf-8")
        return EnvironmentView.of(*await catalog.store(pathlib.Path(str(upload.name)), query.id, encoding))


@router.get("/environments/{env_id:path}")
async def get_environment(
    catalog: AppCatalog, env_id: Annotated[str, Path(openapi_examples={"CartPole": {"value": "CartPole-v1"}})]
) -> EnvironmentView:
    """One environment. If it is registered but cannot be used, a 422 says why."""
    try:
        return EnvironmentView.of(env_id, await catalog.describe(env_id, {}))
    except RLError as error:
        if env_id in await catalog.ids():
            raise
        raise NotFoundError("environment", env_id, f" {error}") from None


@router.delete("/environments/{env_id:path}", status_code=204)
def delete_environment(backends: AppBackends, env_id: str) -> None:
    """Remove a stored environment. Refused while any job uses it."""
    stored.delete(backends, env_id)


@functools.cache
def _algorithms() -> Page[AlgorithmView]:
    return Page(items=[AlgorithmView.of(algorithm) for algorithm in ALGORITHMS.values()])
