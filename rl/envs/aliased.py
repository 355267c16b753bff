"""Two small tasks in which states look alike, so that the best policy is stochastic."""

from typing import Any

import gymnasium

LEFT, RIGHT, DOWN = range(3)
Step = tuple[int, float, bool, bool, dict[str, Any]]


class AliasedGridworld(gymnasium.Env[Any, Any]):
    """Five cells in a row, with skulls under the ends and gold under the middle. Episodes start anywhere.

    The second and fourth cells look alike. The best policy goes each way with probability 1/2 there,
    while a deterministic one finds the gold from at most three of the five starts.
    """

    LOOKS = (0, 1, 2, 1, 3)
    BELOW = (-1.0, None, 1.0, None, -1.0)
    STEP_REWARD = -0.05

    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Discrete(4)
        self.action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._cell = int(self.np_random.integers(len(self.LOOKS)))
        return self.LOOKS[self._cell], {}

    def step(self, action: int) -> Step:
        found = self.BELOW[self._cell] if action == DOWN else None
        self._cell = min(max(self._cell + (action == RIGHT) - (action == LEFT), 0), len(self.LOOKS) - 1)
        return self.LOOKS[self._cell], found or self.STEP_REWARD, found is not None, False, {}


class ShortCorridor(gymnasium.Env[Any, Any]):
    """Example 13.1 of Sutton and Barto. All cells look alike, each step costs 1, and the goal is at the right end.

    In a cell that `cells` marks with "s", left and right are switched. With the default, the best
    policy goes right with probability 0.586, and a deterministic one never arrives.
    """

    def __init__(self, cells: str = ".s.") -> None:
        if not (isinstance(cells, str) and cells and set(cells) <= {".", "s"}):
            raise ValueError('cells should be a "." or an "s" for each cell')
        self.observation_space = gymnasium.spaces.Discrete(1)
        self.action_space = gymnasium.spaces.Discrete(2)
        self._cells = cells

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._cell = 0
        return 0, {}

    def step(self, action: int) -> Step:
        goes_right = (action == RIGHT) != (self._cells[self._cell] == "s")
        self._cell = max(self._cell + (1 if goes_right else -1), 0)
        return 0, -1.0, self._cell == len(self._cells), False, {}


def register() -> None:
    gymnasium.register("rlyard/AliasedGridworld-v0", f"{__name__}:AliasedGridworld", max_episode_steps=50)
    gymnasium.register("rlyard/ShortCorridor-v0", f"{__name__}:ShortCorridor", max_episode_steps=500)
