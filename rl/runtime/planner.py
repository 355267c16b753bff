"""A policy that carries an MDP's model, and searches it from each state that it is asked about."""

import numpy as np

from rl import Files
from rl.envs.model import Model
from rl.runtime.effort import Effort
from rl.runtime.manifest import Manifest
from rl.runtime.policy import Outputs, within_masks
from rl.runtime.searching import SearchPolicy, choose
from rl.runtime.spaces import Array
from rl.search.chance import ChanceTree, Dynamics


class PlannerPolicy(SearchPolicy):
    def __init__(self, manifest: Manifest, files: Files) -> None:
        super().__init__(manifest, files)
        model = Model.from_files(files)
        self._legal, self._dynamics = model.legal, Dynamics(model, self.tuning["gamma"])
        # An episode that is scored keeps coming back to the same states, and each has one answer.
        self._answers: dict[int, tuple[int, Array, Array]] = {}

    def search(self, inputs: list[Array], random: np.random.Generator | None, effort: Effort, details: bool) -> Outputs:
        answers = [self._answer(state, random, effort) for state in inputs[0].tolist()]
        actions, q, visits = map(np.array, zip(*answers, strict=True))
        if self.manifest.spaces.masked:
            actions = within_masks(actions, q, inputs[1])
        return {"action": actions, "value": q.max(1), "q_values": q, "visits": visits}

    def _answer(self, state: int, random: np.random.Generator | None, effort: Effort) -> tuple[int, Array, Array]:
        is_scored = not (random or effort.max_seconds) and effort.simulations == self.manifest.search["simulations"]
        if is_scored and state in self._answers:
            return self._answers[state]
        seed = int(random.integers(2**31)) if random else 0
        tree = ChanceTree(self._dynamics, state, exploration=self.tuning["exploration"], seed=seed)
        self.grow([tree], self._dynamics.roll_out, effort)
        root, offered = tree.root, self._legal.offered(state)
        q, visits = np.full(self._legal.width, -np.inf), np.zeros(self._legal.width, np.int64)
        q[offered], visits[offered] = np.where(root.counts, root.totals, -np.inf), root.counts
        answer = int(offered[choose(tree, random, effort)]), q, visits
        if is_scored:
            self._answers[state] = answer
        return answer
