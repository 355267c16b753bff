"""Something with Dict observations, for `serving.py` to deploy. What it learns does not matter."""

from typing import Any

import gymnasium
from gymnasium import spaces


class Warehouse(gymnasium.Env):
    observation_space = spaces.Dict(stock=spaces.Box(0, 100, (8,)), day=spaces.Discrete(7), open=spaces.MultiBinary(4))
    action_space = spaces.Discrete(5)

    def reset(self, **_: Any) -> tuple[Any, dict]:
        return self.observation_space.sample(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict]:
        return self.observation_space.sample(), 0.0, True, False, {}


gymnasium.register("Warehouse-v0", entry_point=Warehouse)
