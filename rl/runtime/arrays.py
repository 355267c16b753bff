"""NumPy arrays as safetensors."""

import numpy as np
import safetensors.numpy

from rl.runtime.spaces import Array


def pack(arrays: dict[str, Array]) -> bytes:
    # safetensors silently writes the wrong values for a strided array.
    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def unpack(content: bytes) -> dict[str, Array]:
    return safetensors.numpy.load(content)
