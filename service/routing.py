"""What all routes share: how bodies are read, and how they reach the back ends."""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from rl.errors import InvalidInputError
from rl.json_text import parse_json
from service import problems
from service.backends import Backends
from service.bodies import check_is_json


class _JSONRequest(Request):
    async def body(self) -> bytes:
        if body := await super().body():
            with _as_http_error():
                check_is_json(self.headers.get("content-type", ""))
        return body

    async def json(self) -> Any:
        with _as_http_error():
            return parse_json(await self.body())


@contextmanager
def _as_http_error() -> Iterator[None]:
    """FastAPI lets only this type through while it reads a body."""
    try:
        yield
    except InvalidInputError as error:
        raise HTTPException(422, str(error)) from None


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_json(request: Request) -> Response:
            return await handle(_JSONRequest(request.scope, request.receive))

        return handle_json


class LogResponse(PlainTextResponse):
    """An environment may print HTML, which a browser must not take for a page."""

    def __init__(self, content: str, status_code: int = 200) -> None:
        super().__init__(content, status_code, {"X-Content-Type-Options": "nosniff"})


def make_router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=_Route, responses=problems.DOCUMENTED)


def held(name: str) -> Any:
    """A dependency on something that the app holds for its whole life."""

    async def get(connection: HTTPConnection) -> Any:
        return getattr(connection.app.state, name)

    return Depends(get)


AppBackends = Annotated[Backends, held("backends")]
