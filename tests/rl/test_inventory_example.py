"""The example is only worth beating if its model is the standard one, and its rule is as good as such a rule gets."""

import numpy as np
import pytest

from examples.inventory import Inventory


def daily_cost(level, days):
    env = Inventory(base_stock=level)
    (_, info), total = env.reset(seed=0), 0
    for _ in range(days):
        _, reward, _, _, info = env.step(info["expert_action"])
        total -= reward
    return total / days


def test_the_default_level_is_the_best_and_costs_what_is_published():
    shortlist = sorted(range(Inventory().capacity + 1), key=lambda level: daily_cost(level, 1000))[:4]
    costs = {level: daily_cost(level, 50_000) for level in shortlist}
    assert min(costs, key=costs.get) == Inventory().base_stock
    assert min(costs.values()) == pytest.approx(5.20, abs=0.08)


@pytest.mark.parametrize("lead_time", [1, 4])
def test_an_order_reaches_the_shelf_after_the_lead_time(lead_time):
    env = Inventory(lead_time=lead_time, mean_demand=0)
    env.reset(seed=0)
    shelves = [env.step(order)[0][0] for order in [7] + [0] * lead_time]
    assert shelves == [0] * (lead_time - 1) + [7, 7]


def test_the_storeroom_fills_and_no_more():
    env = Inventory()
    env.reset(seed=0)
    positions = [np.sum(env.step(env.max_order)[0]) for _ in range(1000)]
    assert max(positions) == env.capacity
