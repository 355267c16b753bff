"""From an agent's actions to the environment's.

An agent's action is flat: an index for each element of a choice, or an unbounded number for each
element of a Box. The mapping takes its array library as an argument, so that collecting (NumPy) and
the exported graph (torch) run the same code.
"""

from types import ModuleType
from typing import Any

import numpy as np

from rl.runtime.spaces import Array, Box, Choices, Leaf


class ActionMapping:
    def __init__(self, space: Leaf, xp: ModuleType = np) -> None:
        self._space, self._xp = space, xp
        self._dtype = getattr(xp, space.dtype)
        if not isinstance(space, Box):
            self._firsts = xp.asarray(space.firsts)
            return
        self._is_whole = space.numpy_dtype.kind != "f"
        low, high = space.bounds
        # Even without bounds, a value must survive the cast to its dtype.
        dtype = space.numpy_dtype
        fits = np.iinfo(dtype) if dtype.kind in "iu" else np.finfo(np.float32)
        lowest, highest = (max(fits.min, -(2**53)), min(fits.max, 2**53)) if self._is_whole else (fits.min, fits.max)
        self._low, self._high = xp.asarray(low.clip(lowest)), xp.asarray(high.clip(max=highest))
        # An element with two bounds is squashed between them. Any other is only clipped.
        squashed = np.isfinite(low) & np.isfinite(high)
        low, high = np.where(squashed, low, 0), np.where(squashed, high, 0)
        self._centre = xp.asarray(low / 2 + high / 2)
        # Half a unit more gives the end values of an integer Box their share of the range.
        self._radius = xp.asarray(high / 2 - low / 2 + 0.5 * self._is_whole * squashed)
        self._slope = xp.asarray(1.0 - squashed)

    def __call__(self, actions: Any) -> Any:
        """[batch, size] -> [batch, *shape], in the space's dtype and within its bounds."""
        xp = self._xp
        if isinstance(self._space, Box):
            actions = self._centre + self._radius * xp.tanh(actions) + self._slope * actions
            actions = xp.minimum(xp.maximum(xp.round(actions) if self._is_whole else actions, self._low), self._high)
        else:
            actions = actions + self._firsts
        return xp.asarray(actions, dtype=self._dtype).reshape(-1, *self._space.shape)

    def invert(self, actions: Array) -> Array:
        """The flat actions that map to these, or as near as squashing allows. NumPy only."""
        flat = actions.reshape(len(actions), -1)
        if not isinstance(self._space, Box):
            return np.asarray(flat - self._firsts, np.int64)
        unit = (flat - self._centre) / np.where(self._radius > 0, self._radius, 1)
        return np.where(self._slope, flat, np.arctanh(unit.clip(-0.999, 0.999))).astype(np.float32)


def leaves_a_choice(space: Choices, masks: Array) -> Array:
    """For each flat mask, whether every element of the action keeps a legal value."""
    counts = space.counts
    return np.asarray(np.logical_or.reduceat(masks, counts.cumsum() - counts, axis=-1).all(axis=-1))
