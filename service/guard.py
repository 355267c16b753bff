"""What every request and WebSocket passes first: the check of its access, and the limit on its body."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service import limits, problems
from service.access import Access
from service.acting import paths
from service.acting.workload import SMALL_BODY_BYTES
from service.errors import ServiceError


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers, path = dict(scope["headers"]), scope["path"]
        try:
            self._access.check(scope.get("method", "WEBSOCKET"), path, headers)
        except ServiceError as error:
            return await problems.response_to(error, path)(scope, receive, send)
        declared = headers.get(b"content-length")
        # The server holds a body to its declared length, so a small one needs no watching.
        if scope["type"] == "http" and (declared is None or int(declared) > SMALL_BODY_BYTES):
            receive = _watched(receive, _limit_for(scope["method"], path), int(declared or 0))
        return await self._app(scope, receive, send)


def _limit_for(method: str, path: str) -> int:
    if method == "POST" and path == "/v1/environments":
        return limits.MAX_UPLOAD_BYTES
    if method == "POST" and (paths.ACT.fullmatch(path) or paths.INFER.fullmatch(path)):
        return limits.MAX_ACT_BODY_BYTES
    return limits.MAX_BODY_BYTES


def _watched(receive: Receive, limit: int, declared: int) -> Receive:
    """Raises HTTPException, the only type that FastAPI lets through while it reads a body."""
    received, has_more = 0, True

    async def receive_within_limits() -> Message:
        nonlocal received, has_more
        if declared <= limit:
            try:
                # A dead client would otherwise hold its place in the queue for ever.
                async with asyncio.timeout(limits.MAX_BODY_PAUSE_SECONDS if has_more else None):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"body: nothing more came for {limits.MAX_BODY_PAUSE_SECONDS} s.") from None
            received, has_more = received + len(message.get("body", b"")), message.get("more_body", False)
            if received <= limit:
                return message
        raise HTTPException(413, f"body: the limit is {limit:,} bytes.")

    return receive_within_limits
