"""A shop whose orders take days to arrive, and whose customers leave if the shelf is empty.

The defaults are an instance from Zipkin (2008), "Old and new methods for lost-sales inventory systems".
"""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Stock = NDArray[np.int64]
Info = dict[str, Any]


class Inventory(gymnasium.Env[Stock, np.int64]):
    """Each day: order, sell what you can, and pay for each item that is left over and each sale that is lost.

    An observation is the stock on the shelf, and then the orders that are on their way, the oldest first.
    An order is cut to what the storeroom could hold if nothing were sold meanwhile.
    """

    def __init__(
        self,
        *,
        lead_time: int = 4,
        mean_demand: float = 5.0,
        holding_cost: float = 1.0,
        lost_sale_cost: float = 4.0,
        max_order: int = 20,
        capacity: int = 50,
        base_stock: int = 25,
    ) -> None:
        self.lead_time, self.mean_demand = lead_time, mean_demand
        self.holding_cost, self.lost_sale_cost = holding_cost, lost_sale_cost
        self.max_order, self.capacity, self.base_stock = max_order, capacity, base_stock
        self.observation_space = gymnasium.spaces.Box(0, np.inf, (lead_time,), np.int64)
        self.action_space = gymnasium.spaces.Discrete(max_order + 1)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Stock, Info]:
        super().reset(seed=seed)
        # A shop that is trading already. From an empty one, the rule would be judged on how it opens.
        self.stock = [round(self.mean_demand)] * self.lead_time
        return np.array(self.stock), self.advice()

    def step(self, order: np.int64) -> tuple[Stock, float, bool, bool, Info]:
        shelf, *on_the_way = *self.stock, min(int(order), max(self.capacity - sum(self.stock), 0))
        # One draw a day whatever was ordered, so that all who play a seed meet the same customers.
        demand = int(self.np_random.poisson(self.mean_demand))
        left, lost = max(shelf - demand, 0), max(demand - shelf, 0)
        self.stock = [left + on_the_way[0], *on_the_way[1:]]
        cost = self.holding_cost * left + self.lost_sale_cost * lost
        return np.array(self.stock), -cost, False, False, self.advice()

    def advice(self) -> Info:
        """The base-stock rule: order whatever brings the shelf and the open orders up to a fixed level."""
        return {"expert_action": min(max(self.base_stock - sum(self.stock), 0), self.max_order)}


gymnasium.register("Inventory-v0", entry_point=Inventory, max_episode_steps=365)
