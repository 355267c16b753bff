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

    Every copy begins that way. So on a resume the episodes that were in flight read as truncated, as do
    those whose copies were borrowed for scoring.
    """

    def __init__(
        self, copies: Copies, spaces: Spaces, experience: Experience, steps: Tensor, random: np.random.Generator
    ) -> None:
        self._steps = steps.numpy()  # The agent's count.
        self.copies, self._experience = copies, experience
        self._to_env = ActionMapping(spaces.action)
        self._head = experience.head.numpy()
        columns = [experience.arrays[name] for name in experience.input_names]
        self._inputs = list(zip(columns, experience.newest_frames(copies.inputs), strict=True))
        self._is_running, self._restarts = copies.is_running, True
        self._seeds: list[int | None] = random.integers(2**31, size=len(copies)).tolist()
        self._returns = [0.0] * len(copies)
        self._lengths = [0] * len(copies)
        self.recent_episodes: deque[tuple[float, int]] = deque(maxlen=20)

    @property
    def is_playing(self) -> bool:
        return any(map(self._is_running, range(len(self.copies))))

    def collect(self, act: Callable[[], dict[str, Tensor]], *, restart: bool = True) -> None:
        """Complete one row. `act` decides for the head row; each thing that it returns goes to that column.

        Without `restart`, a copy whose episode has ended idles.
        """
        arrays, rows = self._experience.arrays, self._experience.rows
        head = int(self._head)
        row, next_row = head % rows, (head + 1) % rows
        for column, values in act().items():
            arrays[column][row] = values.numpy(force=True)
        actions = arrays["action"][row]
        if actions.dtype.kind == "f" and not math.isfinite(actions.sum()):
            raise DivergedError
        self._restarts = restart
        outcomes = self.copies.each(self._turn, enumerate(self.copies.split(self._to_env(actions))))
        self.copies.check()
        arrays["reward"][row], arrays["terminated"][row], acted = zip(*outcomes, strict=True)
        arrays["acted"][row] = acted
        for stored, latest in self._inputs:
            stored[next_row] = latest
        arrays["acted"][next_row] = False
        self._head[()] = head + 1
        self._steps[()] = int(self._steps) + sum(acted)

    def _turn(self, index: int, action: object) -> tuple[float, bool, bool]:
        """Returns the reward, whether the episode terminated, and whether the action was taken."""
        if not self._is_running(index):
            if self._restarts:
                self.copies.reset(index, self._seeds[index])
                self._seeds[index], self._returns[index], self._lengths[index] = None, 0.0, 0
            return 0.0, False, False
        reward, terminated, ended = self.copies.step(index, action)
        self._returns[index] += reward
        self._lengths[index] += 1
        if ended:
            self.recent_episodes.append((self._returns[index], self._lengths[index]))
        return reward, terminated, True
