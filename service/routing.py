"""What all routes share: how bodies are read, and how they reach the back ends."""

import codecs
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

import pydantic_core
from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from rl.errors import brief
from service import problems
from service.backends import Backends


class _JSONRequest(Request):
    async def body(self) -> bytes:
        body, content_type = await super().body(), self.headers.get("content-type", "")
        if body and not content_type.lower().startswith("application/json"):
            raise HTTPException(422, f"Content-Type: expected application/json; got {brief(content_type)}.")
        return body

    async def json(self) -> Any:
        """Refuses deep nesting and lone surrogates. NaN gets through, so that validation can name its field."""
        try:
            return pydantic_core.from_json((await self.body()).removeprefix(codecs.BOM_UTF8))
        except ValueError as error:
            raise HTTPException(422, f"body: expected JSON; {error}.") from None


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_json(request: Request) -> Response:
            return await handle(_JSONRequest(request.scope, request.receive))

        return handle_json


def make_router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=_Route, responses=problems.DOCUMENTED)


def held(name: str) -> Any:
    """A dependency on something that the app holds for its whole life."""

    async def get(request: Request) -> Any:
        return getattr(request.app.state, name)

    return Depends(get)


AppBackends = Annotated[Backends, held("backends")]
