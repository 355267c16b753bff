"""Gymnasium's spaces as plain data, which can be stored, shown and compared without the environment."""

import math
from collections.abc import Iterator
from functools import cached_property, reduce
from operator import getitem
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, JsonValue

Array = NDArray[Any]
Path = tuple[str | int, ...]
Name = int | str


class _Data(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class _Array(_Data):
    """A space whose members are arrays: a leaf of an observation, or an action."""

    type: str
    shape: tuple[int, ...]
    dtype: str

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def numpy_dtype(self) -> np.dtype[Any]:
        return np.dtype(self.dtype)

    @property
    def features(self) -> int:
        """Network inputs that encode it."""
        return self.size

    def is_valid(self, batch: Array) -> Array:
        """For each element, whether a network can take it."""
        return np.asarray(np.isfinite(batch))


class Box(_Array):
    """Numbers between bounds."""

    type: Literal["Box"] = "Box"
    low: JsonValue
    """One number for all elements, or one for each; `null` is no bound."""
    high: JsonValue

    @property
    def bounds(self) -> tuple[Array, Array]:
        """Each element's lowest and highest value, flat, and infinite where there is none."""

        def flat(bound: JsonValue, absent: float) -> Array:
            return np.broadcast_to(np.nan_to_num(np.array(bound, float), nan=absent), self.shape).flatten()

        return flat(self.low, -np.inf), flat(self.high, np.inf)

    @property
    def channel_axis(self) -> int:
        """If it is an image: the shorter of its two outer axes. A side that is shorter than the channels is rare."""
        return 0 if len(self.shape) == 3 and self.shape[0] < self.shape[2] else 2

    @property
    def image_shape(self) -> tuple[int, int, int] | None:
        """Channels, height and width, if this is an image: three axes, or two of bytes, with sides of 8 or more."""
        axes = [*self.shape, 1] if len(self.shape) == 2 and self.dtype == "uint8" else list(self.shape)
        if len(axes) != 3:
            return None
        channels, (height, width) = axes.pop(self.channel_axis), axes
        return (channels, height, width) if min(height, width) >= 8 else None

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.bounds).all())

    @property
    def outputs(self) -> int:
        return self.size


class _Choices(_Array):
    """An array whose every element is one of a few consecutive integers."""

    @property
    def counts(self) -> Array:
        """How many values each element can take, flat."""
        raise NotImplementedError

    @property
    def firsts(self) -> Array:
        """The lowest value of each element, flat."""
        raise NotImplementedError

    @property
    def features(self) -> int:
        return int(self.counts.sum())

    def is_valid(self, batch: Array) -> Array:
        first, end = self.firsts.reshape(self.shape), (self.firsts + self.counts).reshape(self.shape)
        return np.asarray((first <= batch) & (batch < end))

    @property
    def outputs(self) -> int:
        """Network outputs that score its values. Each element gets as many as the one with the most."""
        return self.size * int(self.counts.max())


class Discrete(_Choices):
    """One integer from `start` to `start + n - 1`."""

    type: Literal["Discrete"] = "Discrete"
    shape: tuple[int, ...] = ()
    dtype: str = "int64"
    n: int
    start: int = 0
    names: list[Name] | None = None
    """For a stored MDP, what callers say in place of 0, 1, 2 and so on. Only the first hundred are shown."""
    names_digest: str | None = None
    """Of all the names, so that spaces that differ in any of them are unequal."""

    @property
    def counts(self) -> Array:
        return np.array([self.n])

    @property
    def firsts(self) -> Array:
        return np.array([self.start])


class MultiDiscrete(_Choices):
    """An array of Discrete values. `nvec` and `start` are flat."""

    type: Literal["MultiDiscrete"] = "MultiDiscrete"
    nvec: list[int]
    start: list[int]

    @property
    def counts(self) -> Array:
        return np.array(self.nvec)

    @property
    def firsts(self) -> Array:
        return np.array(self.start)


class MultiBinary(_Choices):
    """An array of zeros and ones."""

    type: Literal["MultiBinary"] = "MultiBinary"
    dtype: str = "int8"

    @property
    def counts(self) -> Array:
        return np.full(self.size, 2)

    @property
    def firsts(self) -> Array:
        return np.zeros(self.size, np.int64)

    @property
    def features(self) -> int:
        return self.size


class Document(_Choices):
    """A JSON value in a notation of its own, such as a game's position or a move. Only search policies take one."""

    type: Literal["Document"] = "Document"
    shape: tuple[int, ...] = ()
    dtype: str = "object"
    subject: str
    """The game or the task."""
    settings: dict[str, JsonValue] = {}
    """Its rules, such as the size of the board."""
    format: str

    @property
    def counts(self) -> Array:
        return np.ones(1, np.int64)  # To code that handles arrays, it is one opaque element.

    @property
    def firsts(self) -> Array:
        return np.zeros(1, np.int64)

    def is_valid(self, batch: Array) -> Array:
        return np.ones(batch.shape, bool)


class Dict(_Data):
    """Spaces by name."""

    type: Literal["Dict"] = "Dict"
    spaces: dict[str, "Space"]


class Tuple(_Data):
    """Spaces by position."""

    type: Literal["Tuple"] = "Tuple"
    spaces: list["Space"]


Choices = Discrete | MultiDiscrete | MultiBinary | Document
Leaf = Box | Choices
Space = Annotated[Leaf | Dict | Tuple, Field(discriminator="type")]


class Spaces(_Data):
    """All that a policy and its callers must agree on."""

    observation: Space
    action: Annotated[Leaf, Field(discriminator="type")]
    masked: bool = False
    """Whether each observation comes with a mask of the legal actions."""
    stacked_frames: int = 1
    """Above 1, an observation is that many of the latest frames, and the first is repeated as an episode starts."""
    history: int = 1
    """How many of the latest observations the policy sees. Above 1, each leaf has them along a first axis."""

    def with_history(self, history: int) -> "Spaces":
        return Spaces.model_validate(self.model_dump() | {"history": history})

    @cached_property
    def emitted(self) -> dict[Path, Leaf]:
        """The arrays that make up one observation."""
        return dict(_leaves(self.observation, ()))

    @cached_property
    def leaves(self) -> dict[Path, Leaf]:
        """The arrays that a policy sees. Everywhere else an observation is a list in this order."""
        return {path: _stacked(leaf, self.history) if self.history > 1 else leaf for path, leaf in self.emitted.items()}

    @cached_property
    def input_names(self) -> list[str]:
        """The ONNX graph's inputs."""
        names = [".".join(map(str, ("observation", *path))) for path in self.leaves]
        return [*names, "action_mask"] if self.masked else names

    @property
    def features(self) -> int:
        return sum(leaf.features for leaf in self.leaves.values())

    @property
    def are_documents(self) -> bool:
        return isinstance(self.observation, Document)

    @property
    def has_images(self) -> bool:
        return any(isinstance(leaf, Box) and leaf.image_shape for leaf in self.leaves.values())

    @property
    def mask_size(self) -> int:
        """A mask is flat: one flag for each value of the action's first element, then of its second, and so on."""
        return int(self.action.counts.sum()) if self.masked and not isinstance(self.action, Box) else 0

    def differences(self, other: "Spaces") -> list[str]:
        return [
            part
            for part in ("observation", "action", "masked", "history")
            if getattr(self, part) != getattr(other, part)
        ]

    def blank_inputs(self, *batch: int) -> list[Array]:
        """Zeros in the shapes of a policy's inputs: the observation's leaves, then any mask."""
        leaves = [np.zeros((*batch, *leaf.shape), leaf.dtype) for leaf in self.leaves.values()]
        return [*leaves, np.zeros((*batch, self.mask_size), bool)] if self.masked else leaves


def pick(observation: Any, path: Path) -> Any:
    """The part of a nested observation that is at `path`."""
    return reduce(getitem, path, observation)


def _stacked(leaf: Leaf, count: int) -> Leaf:
    shape = count, *leaf.shape
    if isinstance(leaf, Box | MultiBinary):
        return leaf.model_copy(update={"shape": shape})
    return MultiDiscrete(
        shape=shape, dtype=leaf.dtype, nvec=leaf.counts.tolist() * count, start=leaf.firsts.tolist() * count
    )


def _leaves(space: Space, path: Path) -> Iterator[tuple[Path, Leaf]]:
    match space:
        case Dict():
            # Sorted, since neither JSON nor the databases promise to keep the order of keys.
            for key in sorted(space.spaces):
                yield from _leaves(space.spaces[key], (*path, key))
        case Tuple():
            for index, part in enumerate(space.spaces):
                yield from _leaves(part, (*path, index))
        case _:
            yield path, space
