"""A policy that carries an MDP's model, and searches it from each state that it is asked about."""

from typing import NamedTuple

import numpy as np

from rl import Files
from rl.envs.model import Model
from rl.runtime.effort import Effort
from rl.runtime.manifest import Manifest
from rl.runtime.policy import Outputs, within_masks
from rl.runtime.searching import SearchPolicy, choose
from rl.runtime.spaces import Array
from rl.search.chance import ChanceTree, Dynamics


class _Answer(NamedTuple):
    """`q` and `visits` are of the state's own actions only, which may be few among thousands."""

    action: int
    q: Array
    visits: list[int]


class PlannerPolicy(SearchPolicy):
    def __init__(self, manifest: Manifest, files: Files) -> None:
        super().__init__(manifest, files)
        model = Model.from_files(files)
        self._legal, self._dynamics = model.legal, Dynamics(model, self.tuning["gamma"])
        # An episode that is scored keeps coming back to the same states, and each has one answer.
        self._answers: dict[int, _Answer] = {}

    def search(self, inputs: list[Array], random: np.random.Generator | None, effort: Effort, details: bool) -> Outputs:
        states = inputs[0].tolist()
        actions, shape = np.zeros(len(states), np.int64), (len(states), self._legal.width)
        q, visits = np.full(shape, -np.inf), np.zeros(shape, np.int64)
        for row, state in enumerate(states):
            offered = self._legal.offered(state)
            actions[row], q[row, offered], visits[row, offered] = self._answer(state, random, effort)
        if self.manifest.spaces.masked:
            actions = within_masks(actions, q, inputs[1])
        return {"action": actions, "value": q.max(1), "q_values": q, "visits": visits}

    def _answer(self, state: int, random: np.random.Generator | None, effort: Effort) -> _Answer:
        is_scored = not (random or effort.max_seconds) and effort.simulations == self.manifest.search["simulations"]
        if is_scored and state in self._answers:
            return self._answers[state]
        seed = int(random.integers(2**31)) if random else 0
        tree = ChanceTree(self._dynamics, state, exploration=self.tuning["exploration"], seed=seed)
        self.grow([tree], self._dynamics.roll_out, effort)
        root, action = tree.root, self._legal.offered(state)[choose(tree, random, effort)]
        answer = _Answer(int(action), np.where(root.counts, root.totals, -np.inf), root.counts)
        if is_scored:
            self._answers[state] = answer
        return answer
