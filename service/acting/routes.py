import asyncio
from typing import Annotated, Any

import orjson
from fastapi import Body, Path, WebSocket, WebSocketDisconnect

from rl.errors import InvalidInputError, brief
from rl.json_text import parse_json
from service import problems
from service.acting.schemas import Action, Actions, ActRequest
from service.acting.serving import Serving
from service.acting.workload import Workload
from service.routing import held, make_router

router = make_router("Actions", "/v1")

_EXAMPLES: dict[str, Any] = {
    "One CartPole observation": {"value": {"observation": [0.01, 0.2, -0.03, 0.1]}},
    "A batch, with details": {
        "value": {"observations": [[0.01, 0.2, -0.03, 0.1], [0.0, -0.1, 0.08, 0.5]], "details": True}
    },
}
ActBody = Annotated[ActRequest, Body(openapi_examples=_EXAMPLES)]
EXAMPLE_NAME = Path(openapi_examples={"cartpole": {"value": "cartpole"}})
Name = Annotated[str, EXAMPLE_NAME]
AppServing = Annotated[Serving, held("serving")]
AppWorkload = Annotated[Workload, held("workload")]


# These two only declare the routes, for the OpenAPI document. `ActEndpoint` answers them.
@router.post("/deployments/{name}/act", response_model=Action | Actions)
async def act(name: Name, request: ActBody) -> None:
    """The action for an observation, or for each of a batch, from what is deployed under this name.

    For a control loop, the WebSocket `/v1/deployments/{name}/stream` takes the same bodies as messages.
    """


@router.post("/policies/{policy_id}/act", response_model=Action | Actions)
async def act_with_policy(policy_id: str, request: ActBody) -> None:
    """The same, from one policy."""


@router.websocket("/deployments/{name}/stream")
async def stream(serving: AppServing, workload: AppWorkload, socket: WebSocket, name: str) -> None:
    """One `act` body per message, answered in order with any `id` echoed. An error leaves the stream open."""
    await serving.deployment(name)  # An unknown name refuses the handshake.
    await socket.accept()
    while (message := await socket.receive())["type"] == "websocket.receive":
        content, echo = message.get("bytes") or (message.get("text") or "").encode(), dict[str, Any]()
        try:
            with workload.turn(len(content)) as turn:
                body = await turn.do(parse_json, content)
                if isinstance(body, dict) and "id" in body:
                    echo["id"] = _echoable(body.pop("id"))
                reply = await turn.act(await serving.deployment(name), body)
        except problems.EXPECTED as error:
            reply = problems.problem_for(error).model_dump()
        try:
            await socket.send_text(orjson.dumps(echo | reply).decode())
        except WebSocketDisconnect:
            return
        await asyncio.sleep(0)  # Or a client that sends without waiting would have the event loop to itself.


def _echoable(message_id: Any) -> Any:
    try:
        orjson.dumps([message_id])
    except TypeError:
        raise InvalidInputError(f"id: expected a string or a 64-bit number; got {brief(message_id)}.") from None
    return message_id
