"""What every request passes first.

Any web page can make a browser call a service on localhost, with a form's POST or by DNS rebinding.
The first shows in the Origin header and the second in Host, so both are checked.
"""

import functools
import ipaddress
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rl.errors import brief
from service import limits
from service.problems import problem

# By the last part of the path.
_BODY_LIMITS = {"act": limits.MAX_ACT_BODY_BYTES, "environments": limits.MAX_UPLOAD_BYTES}


@functools.lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        if refusal := _refusal(headers.get(b"host", b""), headers.get(b"origin")):
            return await problem(403, refusal)(scope, receive, send)
        limit = _BODY_LIMITS.get(scope["path"].rpartition("/")[2], limits.MAX_BODY_BYTES)
        return await self._app(scope, _limited(receive, limit, int(headers.get(b"content-length", 0))), send)


@functools.lru_cache(maxsize=64)
def _refusal(raw_host: bytes, raw_origin: bytes | None) -> str | None:
    host = raw_host.decode("latin-1")
    try:
        is_local = is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        is_local = False
    if not is_local:
        return f"Host: expected localhost or a loopback address; got {brief(host)}."
    if raw_origin is not None and raw_origin.partition(b"://")[2] != raw_host:
        return f"Origin: pages of other sites may not call this service; got {brief(raw_origin.decode('latin-1'))}."
    return None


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
