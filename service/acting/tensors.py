"""A policy in the Open Inference Protocol's terms: named tensors, as its ONNX file has them."""

import math
import struct
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from pydantic import BaseModel, Field

from rl.errors import InvalidInputError, brief, suggestion
from rl.runtime.arrays import objects
from rl.runtime.spaces import Array
from service import limits
from service.acting.loaded import LoadedPolicy
from service.acting.schemas import ActOptions

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class InputTensor(TensorMetadata, strict=True):
    shape: Annotated[list[Annotated[int, Field(ge=1, le=2**31)]], Field(min_length=1, max_length=32)]
    data: list[Any] | None = None
    parameters: dict[str, Any] | None = None


class OutputTensor(TensorMetadata):
    data: list[Any]


def describe_inputs(loaded: LoadedPolicy) -> list[TensorMetadata]:
    manifest = loaded.policy.manifest
    if manifest.is_named or manifest.spaces.are_documents:
        return [TensorMetadata(name="observation", datatype="BYTES", shape=[-1])]
    tensors = list(map(_describe, manifest.spaces.input_names, manifest.spaces.blank_inputs(1)))
    return tensors if manifest.needs_masks else tensors[: len(manifest.spaces.leaves)]


def describe_outputs(loaded: LoadedPolicy) -> list[TensorMetadata]:
    return [_describe(name, values) for name, values in _named(loaded, loaded.example_outputs).items()]


def infer(
    loaded: LoadedPolicy,
    tensors: list[InputTensor],
    binary: bytes,
    wanted: list[str],
    options: ActOptions,
    defaults: ActOptions,
) -> list[dict[str, Any]]:
    """`binary` holds the data of the tensors that use the binary extension, in their order."""
    inputs = _read(loaded, tensors, binary)
    needs_all = wanted != ["action"]
    outputs = _named(loaded, loaded.act(inputs, options, defaults, details=needs_all))
    for name in wanted:
        if name not in outputs:
            raise InvalidInputError(f"outputs: expected some of {', '.join(outputs)}; got {brief(name)}.")
    return [
        {"name": name, "datatype": _datatype(values), "shape": values.shape, "data": values.ravel().tolist()}
        for name, values in outputs.items()
        if name in wanted or not wanted
    ]


def _named(loaded: LoadedPolicy, outputs: dict[str, Array]) -> dict[str, Array]:
    if "q_values" in outputs:  # JSON has no -inf, which a table gives an action that is not legal.
        outputs = outputs | {"q_values": np.nan_to_num(outputs["q_values"])}
    if loaded.policy.manifest.is_named:
        outputs = outputs | {"action": objects(loaded.adapter.actions(outputs["action"]))}
    return {name: _as_text(values) if values.dtype == object else values for name, values in outputs.items()}


def _as_text(values: Array) -> Array:
    return objects([value if isinstance(value, str) else orjson.dumps(value).decode() for value in values])


def _describe(name: str, batch: Array) -> TensorMetadata:
    return TensorMetadata.model_validate({"name": name, "datatype": _datatype(batch), "shape": [-1, *batch.shape[1:]]})


def _datatype(values: Array) -> str:
    return values.dtype.name.upper().replace("FLOAT", "FP").replace("OBJECT", "BYTES")


def _read(loaded: LoadedPolicy, tensors: list[InputTensor], binary: bytes) -> list[Array]:
    expected, count = {each.name: each for each in describe_inputs(loaded)}, tensors[0].shape[0]
    names, spaces = [tensor.name for tensor in tensors], loaded.policy.manifest.spaces
    if spaces.masked and "action_mask" in names and not loaded.policy.manifest.is_named:  # A table takes one too.
        expected["action_mask"] = _describe("action_mask", spaces.blank_inputs(1)[-1])
    if sorted(names) != sorted(expected):
        hint = next((suggestion(name, expected) for name in names if name not in expected), "")
        raise InvalidInputError(f"inputs: expected {', '.join(expected)}; got {brief(names)}.{hint}")
    data, rest = {}, memoryview(binary)
    for tensor in tensors:
        if tensor.shape != (shape := [count, *expected[tensor.name].shape[1:]]):
            raise InvalidInputError(f"inputs.{tensor.name}: expected the shape {shape}; got {tensor.shape}.")
        if tensor.datatype == "BYTES" != expected[tensor.name].datatype:
            raise InvalidInputError(f"inputs.{tensor.name}: expected {expected[tensor.name].datatype}; got BYTES.")
        values: Any
        if tensor.data is None:
            values, rest = _decode(tensor, rest)
        else:
            values = list(_flatten(tensor.data)) if tensor.data and isinstance(tensor.data[0], list) else tensor.data
        if len(values) != math.prod(shape):
            raise InvalidInputError(f"inputs.{tensor.name}: expected {math.prod(shape)} values; got {len(values)}.")
        data[tensor.name] = values
    return loaded.adapter.read_flat(data, count)


def _flatten(nested: list[Any]) -> Iterator[Any]:
    for part in nested:
        yield from _flatten(part) if isinstance(part, list) else [part]


def _decode(tensor: InputTensor, binary: memoryview) -> tuple[Any, memoryview]:
    """One tensor's values, and the bytes that follow them."""
    size = (tensor.parameters or {}).get("binary_data_size")
    try:
        if not (isinstance(size, int) and 0 <= size <= len(binary)):
            raise ValueError(f"got a binary_data_size of {brief(size)}, with {len(binary)} bytes left")
        own, rest = binary[:size], binary[size:]
        if tensor.datatype != "BYTES":
            return np.frombuffer(own, tensor.datatype.lower().replace("fp", "float")), rest
        texts: list[str] = []
        while own and len(texts) <= limits.MAX_OBSERVATIONS_PER_REQUEST:
            end = 4 + struct.unpack_from("<I", own)[0]
            texts.append(str(own[4:end], "utf-8"))
            own = own[end:]
    except (ValueError, struct.error) as error:
        raise InvalidInputError(f"inputs.{tensor.name}: expected data, or binary data; {error}.") from None
    return texts, rest
