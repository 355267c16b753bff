"""From JSON to a policy's input arrays.

NumPy would turn `null` into NaN, "1.5" into 1.5 and 300 into the byte 44, so everything is checked
first, by a validator built from the space.
"""

import base64
from typing import Any

import numpy as np
from pydantic_core import CoreSchema, SchemaValidator, ValidationError
from pydantic_core import core_schema as schemas

from rl.errors import InvalidInputError, brief, explain, refuse_unknown
from rl.runtime.actions import leaves_a_choice
from rl.runtime.spaces import (
    Array,
    Box,
    Dict,
    Discrete,
    Document,
    MultiBinary,
    MultiDiscrete,
    Path,
    Space,
    Spaces,
    Tuple,
    pick,
)


class ObservationReader:
    def __init__(self, spaces: Spaces, *, needs_masks: bool = True) -> None:
        self._spaces, self._needs_masks = spaces, needs_masks
        self._observation = SchemaValidator(_recent(_schema(spaces.observation), spaces.history))
        self._flat = [
            SchemaValidator(schemas.list_schema(_number(leaf.numpy_dtype), fail_fast=True))
            for leaf in spaces.leaves.values()
        ]
        self._pick = pick if spaces.history == 1 else _pick_from_each
        self._mask = SchemaValidator(_nested(_flag(), (spaces.mask_size,)))

    def read(self, observations: list[Any], masks: list[Any] | None, *, batched: bool) -> list[Array]:
        """The inputs for a batch. `batched` only decides how errors name the fields."""
        rows = _validate(self._observation, observations, "observation", batched)
        inputs = [
            np.array([self._pick(row, path) for row in rows], leaf.dtype) for path, leaf in self._spaces.leaves.items()
        ]
        if masks is None and not self._spaces.masked:
            return inputs
        return [*inputs, self._read_masks(masks, len(rows), batched)]

    def read_flat(self, tensors: dict[str, Any], count: int) -> list[Array]:
        inputs = []
        for name, leaf, validator in zip(
            self._spaces.input_names, self._spaces.leaves.values(), self._flat, strict=False
        ):
            values = tensors[name]
            if not (isinstance(values, np.ndarray) and values.dtype == leaf.numpy_dtype):
                (values,) = _validate(validator, [_listed(values)], f"inputs.{name}", batched=False)
            inputs.append(batch := np.asarray(values, leaf.dtype).reshape(count, *leaf.shape))
            if not (valid := leaf.is_valid(batch)).all():
                raise InvalidInputError(f"inputs.{name}: {batch[~valid][0]} is no value of its {leaf.type} space.")
        if not self._spaces.masked:
            return inputs
        size, flags = self._spaces.mask_size, _listed(tensors.get("action_mask", []))
        masks = [flags[start : start + size] for start in range(0, len(flags), size)]
        return [*inputs, self._read_masks(masks or None, count, batched=True)]

    def _read_masks(self, masks: list[Any] | None, count: int, batched: bool) -> Array:
        field, action = "action_masks" if batched else "action_mask", self._spaces.action
        if not self._spaces.masked or isinstance(action, Box):
            raise InvalidInputError(f"{field}: this policy was trained without masks, so it takes none.")
        if masks is None and not self._needs_masks:
            return np.ones((count, self._spaces.mask_size), bool)
        if masks is None:
            raise InvalidInputError(
                f"{field}: required, since this policy was trained with masks. "
                f"A mask is {self._spaces.mask_size} flags, true or 1 where the action is legal."
            )
        if len(masks) != count:
            raise InvalidInputError(f"{field}: expected {count} masks, one for each observation; got {len(masks)}.")
        flags = np.array(_validate(self._mask, masks, "action_mask", batched), bool)
        if not (usable := leaves_a_choice(action, flags)).all():
            name = field_name("action_mask", int(usable.argmin()), batched)
            raise InvalidInputError(f"{name}: expected at least one legal action; got none.")
        return flags


def _listed(values: Any) -> Any:
    return values.tolist() if isinstance(values, np.ndarray) else values


def field_name(field: str, index: int, batched: bool) -> str:
    return f"{field}s[{index}]" if batched else field


def _validate(validator: SchemaValidator, values: list[Any], field: str, batched: bool) -> list[Any]:
    valid = []
    try:
        for value in values:
            valid.append(validator.validate_python(value))  # noqa: PERF401 (the count so far names the culprit)
    except ValidationError as error:
        raise InvalidInputError(explain(error.errors(), field_name(field, len(valid), batched))) from None
    return valid


def _pick_from_each(recent: Any, path: Path) -> Any:
    return [pick(observation, path) for observation in recent]


def _recent(one: CoreSchema, history: int) -> CoreSchema:
    """Of too many observations the latest count. With too few the first is repeated, as when an episode starts."""

    def read(given: Any, as_list: schemas.ValidatorFunctionWrapHandler) -> Any:
        try:
            recent = as_list(given)[-history:]
        except ValidationError as error:
            raise ValueError(
                f"expected a list of the latest observations, oldest first: {history}, or fewer at the start of an "
                f"episode. {explain(error.errors(), 'list')}"
            ) from None
        return recent[:1] * (history - len(recent)) + recent

    many = schemas.list_schema(one, min_length=1, strict=True, fail_fast=True)
    return one if history == 1 else schemas.no_info_wrap_validator_function(read, many)


def _schema(space: Space) -> CoreSchema:
    match space:
        case Dict():
            return _keyed({key: _schema(part) for key, part in space.spaces.items()})
        case Tuple():
            return _positional([_schema(part) for part in space.spaces], (len(space.spaces),))
        case Discrete():
            return _whole(space.start, space.start + space.n - 1)
        case MultiDiscrete():
            elements = [_whole(first, first + n - 1) for first, n in zip(space.start, space.nvec, strict=True)]
            return _positional(elements, space.shape)
        case MultiBinary():
            return _nested(_flag(), space.shape)
        case Document():
            return schemas.any_schema()  # Its policy reads it.
        case Box():
            return _grid(space) if len(space.shape) > 1 else _nested(_number(space.numpy_dtype), space.shape)


def _number(dtype: np.dtype[Any]) -> CoreSchema:
    """Any value that fits the dtype: a Box's own bounds do not count, since sensors overshoot."""
    if dtype.kind == "b":
        return _flag()
    if dtype.kind != "f":
        return _whole(int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    largest = float(np.finfo(dtype).max)
    finite = schemas.float_schema(strict=True, allow_inf_nan=False, ge=-largest, le=largest)
    return _expecting(f"a finite number that fits {dtype.name}", finite)


def _whole(low: int, high: int) -> CoreSchema:
    written_as_float = schemas.chain_schema([schemas.float_schema(strict=True), schemas.int_schema(ge=low, le=high)])
    exact = schemas.int_schema(strict=True, ge=low, le=high)
    return _expecting(f"a whole number from {low} to {high}", exact, written_as_float)


def _flag() -> CoreSchema:
    return _expecting("0, 1, true or false", _whole(0, 1), schemas.bool_schema(strict=True))


def _expecting(what: str, *choices: CoreSchema) -> CoreSchema:
    either = schemas.union_schema(list(choices), mode="left_to_right")
    return schemas.custom_error_schema(either, "unexpected", custom_error_message=f"expected {what}")


def _nested(element: CoreSchema, shape: tuple[int, ...]) -> CoreSchema:
    for length in reversed(shape):
        element = schemas.list_schema(element, min_length=length, max_length=length, strict=True, fail_fast=True)
    return element


def _positional(elements: list[CoreSchema], shape: tuple[int, ...]) -> CoreSchema:
    """Nested lists whose elements, given flat, each have their own schema."""
    if not shape:
        return elements[0]
    size = len(elements) // shape[0]
    rows = [_positional(elements[start : start + size], shape[1:]) for start in range(0, len(elements), size)]
    return schemas.chain_schema([_nested(schemas.any_schema(), shape[:1]), schemas.tuple_schema(rows)])


def _keyed(parts: dict[str, CoreSchema]) -> CoreSchema:
    def check_keys(given: Any) -> Any:
        refuse_unknown(given if isinstance(given, dict) else (), parts)
        return given

    fields = {key: schemas.typed_dict_field(part) for key, part in parts.items()}
    return schemas.no_info_before_validator_function(check_keys, schemas.typed_dict_schema(fields))


def _grid(box: Box) -> CoreSchema:
    """A Box of several axes. Its errors name the whole shape, since an image is easily sent in the other layout."""

    def read(given: Any, as_nested: schemas.ValidatorFunctionWrapHandler) -> Any:
        if isinstance(given, str) and box.dtype == "uint8":
            return _from_base64(given, box)
        shape, first = [], given
        while isinstance(first, list):
            shape.append(len(first))
            first = first[0] if first else None
        if tuple(shape) != box.shape:
            raise ValueError(f"expected nested arrays of shape {box.shape}; got shape {tuple(shape)}.")
        return as_nested(given)

    return schemas.no_info_wrap_validator_function(read, _nested(_number(box.numpy_dtype), box.shape))


def _from_base64(text: str, image: Box) -> Array:
    expected = f"expected the {image.size} bytes of a uint8 array of shape {image.shape}, in base64"
    try:
        data = base64.b64decode(text, validate=True)
    except ValueError:
        raise ValueError(f"{expected}; got {brief(text)}.") from None
    if len(data) != image.size:
        raise ValueError(f"{expected}; got {len(data)} bytes.")
    return np.frombuffer(data, np.uint8).reshape(image.shape)
