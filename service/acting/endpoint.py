"""Answers `act` before FastAPI is reached, whose routing and dependencies would cost more than the policy does."""

import orjson
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from rl.json_text import parse_json
from service import metrics, problems
from service.acting import paths
from service.acting.serving import Serving
from service.acting.workload import Workload
from service.bodies import check_is_json

_ROUTES = {"deployments": "/v1/deployments/{name}/act", "policies": "/v1/policies/{policy_id}/act"}
_JSON = (b"content-type", b"application/json")


class ActEndpoint:
    def __init__(self, app: ASGIApp, serving: Serving, workload: Workload) -> None:
        self._app, self._workload = app, workload
        self._finders = {"deployments": serving.deployment, "policies": serving.policy}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (scope.get("method") == "POST" and (found := paths.ACT.fullmatch(scope["path"]))):
            return await self._app(scope, receive, send)
        kind, name = found.groups()
        scope[metrics.ROUTE] = _ROUTES[kind]
        headers = dict(scope["headers"])
        try:
            target = await self._finders[kind](name)
            check_is_json(headers.get(b"content-type", b"").decode("latin-1"))
            with self._workload.turn(headers.get(b"content-length")) as turn:
                answer = await turn.act(target, await turn.do(parse_json, await _read(receive)))
        except problems.EXPECTED as error:
            return await problems.response_to(error)(scope, receive, send)
        content = orjson.dumps(answer)
        length = (b"content-length", b"%d" % len(content))
        await send({"type": "http.response.start", "status": 200, "headers": [_JSON, length]})
        return await send({"type": "http.response.body", "body": content})


async def _read(receive: Receive) -> bytes:
    chunks, has_more = [], True
    while has_more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        has_more = message.get("more_body", False)
    return b"".join(chunks)
