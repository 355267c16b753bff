"""Steps the environment's copies with an agent's actions, and records what happens."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np
from torch import Tensor

from rl.envs.copies import Copies
from rl.errors import DivergedError
from rl.parts.experience import Experience
from rl.runtime.actions import ActionMapping
from rl.runtime.spaces import Spaces


class Collector:
    """A copy whose episode has ended spends its next turn on a reset, which is not a step.

    Every copy begins that way. So on a resume the episodes that were in flight read as truncated.
    """

    def __init__(self, copies: Copies, spaces: Spaces, experience: Experience, random: np.random.Generator) -> None:
        self._copies, self._experience = copies, experience
        self._to_env = ActionMapping(spaces.action)
        self._head = experience.head.numpy()
        self._inputs = [experience.arrays[name] for name in experience.input_names]
        self._seeds: list[int | None] = random.integers(2**31, size=len(copies)).tolist()
        self._ended = [True] * len(copies)
        self._returns = [0.0] * len(copies)
        self._lengths = [0] * len(copies)
        self.recent_episodes: deque[tuple[float, int]] = deque(maxlen=20)

    def collect(self, act: Callable[[], dict[str, Tensor]]) -> None:
        """Complete one row. `act` decides for the head row; each thing that it returns goes to that column."""
        arrays, rows = self._experience.arrays, self._experience.rows
        head = int(self._head)
        row = head % rows
        for column, values in act().items():
            arrays[column][row] = values.numpy(force=True)
        actions = arrays["action"][row]
        if not math.isfinite(actions.sum()):
            raise DivergedError
        outcomes = [self._turn(*turn) for turn in enumerate(self._copies.split(self._to_env(actions)))]
        self._copies.check()
        arrays["reward"][row], arrays["terminated"][row], arrays["acted"][row] = zip(*outcomes, strict=True)
        for stored, latest in zip(self._inputs, self._copies.inputs, strict=True):
            stored[(head + 1) % rows] = latest
        self._head[()] = head + 1

    def _turn(self, index: int, action: object) -> tuple[float, bool, bool]:
        """Returns the reward, whether the episode terminated, and whether the action was taken."""
        if self._ended[index]:
            self._copies.reset(index, self._seeds[index])
            self._seeds[index], self._ended[index], self._returns[index], self._lengths[index] = None, False, 0.0, 0
            return 0.0, False, False
        reward, terminated, self._ended[index] = self._copies.step(index, action)
        self._returns[index] += reward
        self._lengths[index] += 1
        if self._ended[index]:
            self.recent_episodes.append((self._returns[index], self._lengths[index]))
        return reward, terminated, True
