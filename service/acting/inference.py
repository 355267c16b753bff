"""The Open Inference Protocol (KServe's v2, over HTTP), with deployments as models and revisions as versions."""

from importlib.metadata import version
from typing import Annotated, Any

import orjson
from fastapi import Request, Response
from pydantic import BaseModel, Field, ValidationError

from rl.errors import InvalidInputError, explain
from rl.json_text import parse_json
from service.acting import tensors
from service.acting.loaded import Target
from service.acting.routes import AppServing, AppWorkload, Name
from service.acting.schemas import RoutedOptions
from service.acting.serving import Serving
from service.bodies import documented_body
from service.errors import NotFoundError
from service.routing import make_router

router = make_router("Open Inference Protocol", "/v2")


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[tensors.TensorMetadata]
    outputs: list[tensors.TensorMetadata]


class ModelReadiness(BaseModel):
    name: str
    ready: bool


class RequestedOutput(BaseModel):
    name: str


class InferenceRequest(BaseModel, strict=True, use_attribute_docstrings=True):
    id: str | None = None
    inputs: Annotated[list[tensors.InputTensor], Field(min_length=1, fail_fast=True)]
    outputs: list[RequestedOutput] | None = None
    """By default, all."""
    parameters: dict[str, Any] | None = None
    """The options of `act`, such as `routing_key` and `seed`. Clients add others, which are ignored."""


class InferenceResponse(BaseModel, use_attribute_docstrings=True):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, str]
    """Holds `policy_id`."""
    outputs: list[tensors.OutputTensor]


_EXAMPLE = {"inputs": [{"name": "observation", "shape": [1, 4], "datatype": "FP32", "data": [0.01, 0.2, -0.03, 0.1]}]}


@router.get("")
async def get_server_metadata() -> ServerMetadata:
    return ServerMetadata(name="rlyard", version=version("rlyard"), extensions=[])


@router.get("/health/live")
async def check_server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready")
async def check_server_ready() -> dict[str, bool]:
    """Loaded models answer without the database, so this does not depend on it."""
    return {"ready": True}


@router.get("/models/{name}")
@router.get("/models/{name}/versions/{version}", include_in_schema=False)
async def get_model_metadata(serving: AppServing, request: Request, name: Name) -> ModelMetadata:
    """With a canary, the outputs are those that both sides have."""
    target = await _find(serving, request, name)
    outputs = [tensors.describe_outputs(side.loaded) for side in target.sides]
    kind = target.primary.loaded.policy.manifest.kind
    return ModelMetadata(
        name=name,
        versions=[str(target.revision)],
        platform="onnx_onnxv1" if kind == "network" else f"rlyard_{kind}",
        inputs=tensors.describe_inputs(target.primary.loaded),
        outputs=[output for output in outputs[0] if output in outputs[-1]],
    )


@router.get("/models/{name}/ready")
@router.get("/models/{name}/versions/{version}/ready", include_in_schema=False)
async def check_model_ready(serving: AppServing, request: Request, name: Name) -> ModelReadiness:
    return ModelReadiness(name=(await _find(serving, request, name)).name, ready=True)


@router.post(
    "/models/{name}/infer",
    response_model=InferenceResponse,
    openapi_extra={"requestBody": documented_body(InferenceRequest, _EXAMPLE)},
)
@router.post("/models/{name}/versions/{version}/infer", include_in_schema=False)
async def infer(serving: AppServing, workload: AppWorkload, request: Request, name: Name) -> Response:
    """Inputs may also come as binary data, as Triton's clients send them. Outputs are always JSON."""
    target = await _find(serving, request, name)
    with workload.turn(request.headers.get("content-length")) as turn:
        content = b"".join([chunk async for chunk in request.stream()])
        json_length = request.headers.get("inference-header-content-length", str(len(content)))
        body, binary = await turn.do(_parse, content, json_length)
        known = {name: value for name, value in (body.parameters or {}).items() if name in RoutedOptions.model_fields}
        options, wanted = RoutedOptions.read(known, "parameters"), [output.name for output in body.outputs or ()]
        side = target.choose(options.routing_key)
        work = tensors.infer, body.inputs, binary, wanted, options, target.defaults
        outputs = await turn.infer(side, body.inputs[0].shape[0], *work)
    answer = {"model_name": name, "model_version": str(target.revision), "parameters": {"policy_id": side.loaded.id}}
    echo = {} if body.id is None else {"id": body.id}
    return Response(orjson.dumps(answer | echo | {"outputs": outputs}), media_type="application/json")


async def _find(serving: Serving, request: Request, name: str) -> Target:
    target = await serving.deployment(name)
    if (wanted := request.path_params.get("version", str(target.revision))) != str(target.revision):
        raise NotFoundError("current version", wanted)
    return target


def _parse(content: bytes, json_length: str) -> tuple[InferenceRequest, bytes]:
    if not (json_length.isascii() and json_length.isdigit() and len(json_length) < 12):
        raise InvalidInputError("Inference-Header-Content-Length: expected a number of bytes.")
    try:
        return InferenceRequest.model_validate(parse_json(content[: int(json_length)])), content[int(json_length) :]
    except ValidationError as error:
        raise InvalidInputError(explain(error.errors())) from None
