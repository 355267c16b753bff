"""Value iteration (Bellman 1957), with a guaranteed bound on the error of V.

    repeat:
        Q(s, a) <- E[r | s, a] + gamma sum_s' P(s' | s, a) V(s')
        V(s) <- max_a Q(s, a)
    until V is certainly within the tolerance of V*

If a sweep changes the values by between `low` and `high`, then V* lies between V + c low and V + c high,
with c = gamma / (1 - gamma) (MacQueen 1966). We report the middle. Stopping on high - low without that
shift would give the right policy and the wrong values.

Between sweeps V may also be moved towards the value of its greedy policy, which costs less and gains
more (modified policy iteration, Puterman and Shin 1978). The bound holds however V was reached.

With gamma 1 no such bound exists. Each greedy policy is then evaluated exactly, starting from one
that ends, until none improves. If never ending would be better still, the job is refused.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from rl.agents.base import Agent, Outputs
from rl.catalog.params import ValueIterationParams
from rl.catalog.plan import Plan
from rl.envs.copies import Copies
from rl.parts.bellman import Bellman, needs_discount
from rl.runtime.arrays import pack
from rl.runtime.manifest import TABLE_FILE, Manifest
from rl.runtime.policy import Policy, TablePolicy
from rl.runtime.spaces import Array, Spaces
from rl.task import Task


class ValueIteration(Agent):
    values: Tensor
    pairs: Tensor
    """The greedy policy. Without a discount it is state, since only it tells which of equal actions leads to an end."""
    error_bound: Tensor
    is_converged: Tensor
    only_improves = True

    def __init__(self, params: ValueIterationParams, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan)
        self._settings = params  # In full precision.
        self.values = nn.Buffer(torch.zeros(spaces.features, dtype=torch.float64))
        self.pairs = nn.Buffer(torch.zeros(spaces.features, dtype=torch.int64))
        self.error_bound = nn.Buffer(torch.tensor(math.inf, dtype=torch.float64))
        self.is_converged = nn.Buffer(torch.tensor(False))

    def connect(self, task: Task, copies: Callable[[int], Copies], device: torch.device) -> None:
        model = task.model()
        self._bellman = Bellman(model, self._settings.gamma)
        if self._settings.gamma == 1 and not self.steps:
            self.pairs.numpy()[:] = model.ways_to_end()

    def iterate(self) -> Outputs:
        self.pulse()
        sweep = self._sweep if self._settings.gamma < 1 else self._sweep_undiscounted
        self.values.numpy()[:], self.pairs.numpy()[:], bound, is_converged = sweep(
            self.values.numpy(), self.pairs.numpy()
        )
        self.error_bound.fill_(bound)
        self.is_converged.fill_(is_converged)
        self.steps += 1
        return {"error_bound": self.error_bound} if math.isfinite(bound) else {}

    @property
    def is_finished(self) -> bool:
        return bool(self.is_converged)

    def snapshot(self) -> Policy:
        values, legal, bound = self.values.numpy(), self._bellman.legal, float(self.error_bound)
        table = {"value": values, "q_values": self._bellman.q(values), "action": legal.actions[self.pairs.numpy()]}
        manifest = Manifest(kind="table", spaces=self.spaces, error_bound=bound if math.isfinite(bound) else None)
        return TablePolicy(manifest, {TABLE_FILE: pack(table | legal.to_arrays())})

    def _sweep(self, values: Array, pairs: Array) -> tuple[Array, Array, float, bool]:
        bellman, gamma = self._bellman, self._settings.gamma
        if self._settings.evaluate_policies and self.steps:
            values = bellman.approach(pairs, values)
        improved, pairs = bellman.greedy(bellman.q(values))
        change = improved - values
        # The end of an episode is one more state, whose value never changes.
        low, high = (min(change.min(), 0), max(change.max(), 0)) if bellman.can_end else (change.min(), change.max())
        rounding = bellman.rounding(improved)
        bound = (gamma * (high - low) / 2 + rounding) / (1 - gamma)
        is_converged = bound <= self._settings.tolerance or high - low <= 2 * rounding
        shift = gamma / (1 - gamma) * (low + high) / 2
        if is_converged or not bellman.can_end:
            return improved + shift * bellman.can_act, pairs, bound, is_converged
        # Where episodes can end, the next sweep would not carry a shift along, so it waits for the last.
        return improved, pairs, bound + abs(shift), False

    def _sweep_undiscounted(self, _: Array, pairs: Array) -> tuple[Array, Array, float, bool]:
        bellman = self._bellman
        values, longest = bellman.evaluate_exactly(pairs)
        best, greedy = bellman.greedy(q := bellman.q(values))
        # Only a real gain changes an action. A tie could trade the way to the end for a loop.
        noise = bellman.rounding(values) * longest
        gains = best - values > noise
        if gains.any():
            return values, np.where(gains, greedy, pairs), math.inf, False
        of_state = values[bellman.legal.states]
        if bellman.can_circle((q >= of_state - noise) & (of_state < -noise)):
            raise needs_discount("circling for ever at no cost beats every way to end")
        return values, pairs, (np.abs(best - values).max() + bellman.rounding(values)) * longest, True
