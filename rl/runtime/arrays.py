"""NumPy arrays from JSON values, and as safetensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import safetensors.numpy

from rl.runtime.spaces import Array


def objects(values: Sequence[Any]) -> Array:
    """A flat array. `np.array` would take lists among the values for a further axis."""
    return np.fromiter(values, object, len(values))


def pack(arrays: dict[str, Array]) -> bytes:
    # safetensors silently writes the wrong values for a strided array.
    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def unpack(content: bytes) -> dict[str, Array]:
    return safetensors.numpy.load(content)
