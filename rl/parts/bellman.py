"""Bellman's operators on a known sparse model. A policy here is the pair that it picks in each state."""

from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import breadth_first_order
from scipy.sparse.linalg import splu

from rl.envs.model import Model
from rl.errors import InvalidInputError
from rl.runtime.spaces import Array

_BACKUPS = 60
_LONGEST_EPISODE = 1e10


def needs_discount(reason: str) -> InvalidInputError:
    return InvalidInputError(f"params.gamma: with a discount of 1 {reason}. Use a gamma below 1.")


class Bellman:
    def __init__(self, model: Model, gamma: float) -> None:
        self.legal, self.can_act = model.legal, model.legal.can_act
        self._reward = model.per_pair(model.probability * model.reward)
        self._ends = model.per_pair(model.probability * model.terminal) > 0
        self.can_end = bool(self._ends.any())
        # One more pair, which pays nothing and ends, stands in for the action of a state that has none. It is -1.
        self._reward, self._ends = np.append(self._reward, 0), np.append(self._ends, True)
        self._discounted = gamma * model.continuation()
        self._discounted.resize(len(self._reward), len(self.can_act))
        self._states, self._firsts = self.legal.states, self.legal.starts[:-1][self.can_act]
        self._is_full = len(self._states) == len(self.can_act) * self.legal.width
        self._widest = int(np.diff(model.outcome_starts).max())
        self._largest_reward = np.abs(self._reward).max()

    def q(self, values: Array) -> Array:
        """[states] -> [pairs]"""
        q: Array = self._discounted @ values
        q += self._reward
        return q[:-1]

    def greedy(self, q: Array) -> tuple[Array, Array]:
        """Each state's highest value, and the first pair that has it."""
        if self._is_full:  # The usual case, and three times as fast.
            pairs = self._firsts + q.reshape(-1, self.legal.width).argmax(1)
            return q[pairs], pairs
        values, pairs = np.zeros(len(self.can_act)), np.full(len(self.can_act), -1)
        values[self.can_act] = np.maximum.reduceat(q, self._firsts)
        best = np.flatnonzero(q == values[self._states])
        pairs[self.can_act] = best[best.searchsorted(self._firsts)]
        return values, pairs

    def approach(self, pairs: Array, values: Array) -> Array:
        """Some backups under a fixed policy. Each costs a fraction of a sweep."""
        discounted, reward = self._discounted[pairs], self._reward[pairs]
        for _ in range(_BACKUPS):
            values = discounted @ values
            values += reward
        return values

    def evaluate_exactly(self, pairs: Array) -> tuple[Array, float]:
        """Without a discount: a policy's values, and the longest that it takes to end, in expected steps."""
        onward = self._discounted[pairs]
        if not _all_reach(onward, self._ends[pairs]):
            # Improving on a policy that ends gives one that does not only if some loop pays.
            raise needs_discount("the return has no limit, since a loop pays for ever")
        try:
            solve = splu((scipy.sparse.eye_array(len(pairs)) - onward).tocsc()).solve
            steps = solve(np.ones(len(pairs)))
        except RuntimeError:  # Singular, as far as floating point can tell.
            steps = np.array([np.inf])
        if not 0.5 < steps.min() <= steps.max() < _LONGEST_EPISODE:
            raise needs_discount("episodes can last too long for their returns to be computed")
        return solve(self._reward[pairs]), float(steps.max())

    def can_circle(self, allowed: Array) -> bool:
        """Whether some of the `allowed` pairs lead only to each other's states, and never end."""
        allowed, before = allowed & ~self._ends[:-1], None
        while allowed.any() and allowed.sum() != before:
            is_outside, before = np.bincount(self._states[allowed], minlength=len(self.can_act)) == 0, allowed.sum()
            allowed &= (self._discounted @ is_outside)[:-1] == 0
        return bool(allowed.any())

    def rounding(self, values: Array) -> float:
        """The most by which floating point can falsify one backup."""
        return float(np.finfo(float).eps * (self._widest + 2) * (np.abs(values).max() + self._largest_reward))


def _all_reach(onward: Any, ends: Array) -> bool:
    """Whether every state leads to one that may end."""
    backwards = scipy.sparse.vstack([onward.T, ends[None].astype(float)], format="csr")
    backwards.resize(len(ends) + 1, len(ends) + 1)
    return len(breadth_first_order(backwards, len(ends), return_predecessors=False)) > len(ends)
