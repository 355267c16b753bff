"""A user's MDP: its files, and an environment that simulates it."""

import dataclasses
from typing import Any, Self

import gymnasium
import numpy as np

from rl import Files
from rl.envs.model import Model
from rl.runtime.vocabulary import Vocabulary


@dataclasses.dataclass(frozen=True)
class StoredMDP:
    model: Model
    vocabulary: Vocabulary

    def to_files(self) -> Files:
        return self.vocabulary.to_files() | self.model.to_files()

    @classmethod
    def from_files(cls, files: Files) -> Self:
        return cls(Model.from_files(files), Vocabulary.from_files(files))


class MDPEnv(gymnasium.Env[Any, Any]):
    def __init__(self, mdp: StoredMDP) -> None:
        self.mdp, self._model, self._legal = mdp, mdp.model, mdp.model.legal
        self.observation_space = gymnasium.spaces.Discrete(len(self._model.start))
        self.action_space = gymnasium.spaces.Discrete(self._legal.width)
        self._is_masked = len(self._legal.actions) < self._legal.can_act.sum() * self._legal.width
        self._start = self._model.start.cumsum()
        self._state = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = int(self._start.searchsorted(self.np_random.random() * self._start[-1], "right"))
        return self._state, self._info()

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        model, first = self._model, self._legal.starts[self._state]
        pair = first + (self._legal.offered(self._state).searchsorted(action) if self._is_masked else action)
        outcome, last, chance = model.outcome_starts[pair], model.outcome_starts[pair + 1] - 1, self.np_random.random()
        while outcome < last and (chance := chance - model.probability[outcome]) >= 0:
            outcome += 1
        self._state = int(model.next_state[outcome])
        return self._state, model.reward[outcome], model.terminal[outcome], False, self._info()

    def _info(self) -> dict[str, Any]:
        if not self._is_masked:
            return {}
        mask = np.zeros(self._legal.width, bool)
        mask[self._legal.offered(self._state)] = True
        return {"action_mask": mask}
