"""What every request and WebSocket passes first: the check of its access, and the limit on its body."""

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service import limits, problems
from service.access import Access
from service.errors import ServiceError

# By the last part of the path.
_BODY_LIMITS = {
    "act": limits.MAX_ACT_BODY_BYTES,
    "infer": limits.MAX_ACT_BODY_BYTES,
    "environments": limits.MAX_UPLOAD_BYTES,
}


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
        limit, declared = (
            _BODY_LIMITS.get(path.rpartition("/")[2], limits.MAX_BODY_BYTES),
            headers.get(b"content-length"),
        )
        # The server holds a body to its declared length, so only an undeclared one needs counting.
        if scope["type"] == "http" and (declared is None or int(declared) > limit):
            receive = _limited(receive, limit, int(declared or 0))
        return await self._app(scope, receive, send)


def _limited(receive: Receive, limit: int, declared: int) -> Receive:
    received = 0

    async def receive_within_limit() -> Message:
        nonlocal received
        if declared <= limit:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
        # FastAPI lets only this type through while it reads a body.
        raise HTTPException(413, f"body: the limit is {limit:,} bytes.")

    return receive_within_limit
