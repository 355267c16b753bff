"""The estimators against a gradient that is known exactly, and tasks whose best policy is stochastic."""

import numpy as np
import pytest
import torch

from rl.mdp.from_csv import read_csv
from rl.mdp.table import build
from tests.rl.running import Setup, act

# Three choices in a row. Each pays 10 whatever is done, and action 1 pays a little more, or less.
BONUSES = [1.0, -2.0, 3.0]
CHAIN = "state,action,next_state,probability,reward,terminal\n" + "".join(
    f"{state},{action},{state + 1},1,{10 + action * bonus},{state == 2}\n"
    for state, bonus in enumerate(BONUSES)
    for action in (0, 1)
)
LOGITS = torch.tensor([[0.0, 0.5, -1.0, 0.0], [0.3, -0.5, 0.0, 0.0]])


def gradient_estimates(algorithm, **params):
    """Of the return with respect to a table of logits, in the environment's unit, from 400 batches."""
    table = read_csv(CHAIN.encode())
    stored = build(type(table)(**vars(table) | {"start": {"0": 1.0}})).to_files()
    agent = Setup(stored, env="chain", algorithm=algorithm, params={"gamma": 1, "policy_hidden": [], **params}).agent()
    weight = agent.actor.network[0].weight
    weight.data.copy_(LOGITS)
    estimates = [
        -torch.autograd.grad(agent.estimate()[0], weight)[0][1, :3] * agent.reward_unit.size for _ in range(450)
    ]
    return torch.stack(estimates[50:])  # Baselines need a while to settle.


def test_the_estimators_are_unbiased_and_each_rung_cuts_the_variance():
    chance = LOGITS.softmax(0)[1, :3]
    exact = chance * (1 - chance) * torch.tensor(BONUSES)
    ladder = [
        gradient_estimates("reinforce", reward_to_go=False, baseline=False),
        gradient_estimates("reinforce", reward_to_go=True, baseline=False),
        gradient_estimates("reinforce", reward_to_go=True, baseline=True),
        gradient_estimates("vpg"),
    ]
    for estimates in ladder:
        assert ((estimates.mean(0) - exact).abs() < 4 * estimates.std(0) / len(estimates) ** 0.5).all()
    total, to_go, with_average, with_values = (estimates.var(0).sum() for estimates in ladder)
    assert to_go < 0.7 * total
    assert max(with_average, with_values) < 0.05 * to_go
    # So sharp an estimate leaves no room for a bias to hide in.
    assert (ladder[2].std(0) / len(ladder[2]) ** 0.5 < 0.1 * exact.abs()).all()


def corridor_value(cells, right):
    """The expected return from the start, by a linear solve."""
    steps = np.eye(len(cells))
    for cell, kind in enumerate(cells):
        onward = 1 - right if kind == "s" else right
        steps[cell, max(cell - 1, 0)] -= 1 - onward
        steps[cell, cell + 1 : cell + 2] -= onward
    return -np.linalg.solve(steps, np.ones(len(cells)))[0]


@pytest.mark.parametrize(("cells", "optimum", "tolerance"), [(".s.", 0.586, 0.06), ("..s......", 0.8, 0.1)])
def test_the_corridor_is_served_by_sampling_near_its_optimum(cells, optimum, tolerance):
    best = max(np.linspace(0.01, 0.99, 981), key=lambda right: corridor_value(cells, right))
    assert best == pytest.approx(optimum, abs=0.03)
    run = Setup(env="rlyard/ShortCorridor-v0", env_params={"cells": cells}, steps=60_000).run()
    assert not run.policy.manifest.deterministic
    assert act(run.policy, [0])["probabilities"][0, 1] == pytest.approx(best, abs=tolerance)
    assert run.result.score.mean_return > 1.6 * corridor_value(cells, best) > -100  # Acting greedily gives -500.


def test_the_corridor_is_the_one_in_the_book():
    assert corridor_value(".s.", 0.5858) == pytest.approx(-11.657, abs=1e-3)


def test_the_aliased_gridworld_is_served_by_tossing_a_coin_where_cells_look_alike():
    run = Setup(env="rlyard/AliasedGridworld-v0", steps=60_000).run()
    assert not run.policy.manifest.deterministic
    probabilities = act(run.policy, [0, 1, 2, 3])["probabilities"]
    np.testing.assert_allclose(probabilities, [[0, 1, 0], [0.5, 0.5, 0], [0, 0, 1], [1, 0, 0]], atol=0.1)
    assert run.result.score.mean_return > 0.7  # Winning from three starts of five gives under 0.2.
