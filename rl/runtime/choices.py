"""Which actions each state of a finite MDP offers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rl.runtime.spaces import Array


@dataclass(frozen=True)
class LegalActions:
    """Sparse: a *pair* for each state and action that it offers, sorted by state and then by action."""

    starts: Array
    """[states + 1] Where each state's pairs begin. A state in which episodes only end has none."""
    actions: Array
    """[pairs]"""
    width: int
    """How many actions there are in all."""

    @property
    def states(self) -> Array:
        """[pairs]"""
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    @property
    def can_act(self) -> Array:
        """[states]"""
        return np.diff(self.starts) > 0

    def offered(self, state: int) -> Array:
        return self.actions[self.starts[state] : self.starts[state + 1]]

    def dense(self, states: Array, of_pairs: Array | None = None, absent: float = False) -> Array:
        """[states, width] A value of each pair, or else a mask."""
        counts = self.starts[states + 1] - self.starts[states]
        rows = np.arange(len(states)).repeat(counts)
        pairs = np.arange(len(rows)) + (self.starts[states] - counts.cumsum() + counts)[rows]
        table = np.full((len(states), self.width), absent)
        table[rows, self.actions[pairs]] = True if of_pairs is None else of_pairs[pairs]
        return table

    def to_arrays(self) -> dict[str, Array]:
        return {"legal.starts": self.starts, "legal.actions": self.actions, "legal.width": np.array(self.width)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        return cls(arrays["legal.starts"], arrays["legal.actions"], arrays["legal.width"].item())
