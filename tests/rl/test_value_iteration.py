"""Against published values, and against an independent linear solve."""

import itertools

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl.errors import InvalidInputError
from rl.events import Checkpoint
from rl.mdp.from_json import read_json
from rl.mdp.table import build
from rl.runtime.adapter import adapter_for
from tests.rl.running import Setup, act

FIELDS = ("state", "action", "next_state", "probability", "reward", "terminal")
# pymdptoolbox's example: a forest grows older unless it burns down, and can be cut.
FOREST = [
    *((age, "wait", min(age + 1, 2), 0.9, 4 * (age == 2), False) for age in range(3)),
    *((age, "wait", 0, 0.1, 4 * (age == 2), False) for age in range(3)),
    *((age, "cut", 0, 1, age, False) for age in range(3)),
]


def solving(rows, steps=None, **params):
    document = {"id": "mdp", "transitions": [dict(zip(FIELDS, row, strict=True)) for row in rows]}
    stored = build(read_json(document)[1]).to_files()
    return Setup(stored, env="mdp", params=params, steps=steps, eval_episodes=1, max_episode_steps=5)


@pytest.mark.parametrize("evaluate_policies", [True, False])
@pytest.mark.parametrize(
    ("env", "gamma", "start", "value"),
    [
        ("FrozenLake-v1", 0.99, 0, 0.54202593),
        ("CliffWalking-v1", 0.99, 36, -12.2478977),
        ("CliffWalking-v1", 1, 36, -13),
    ],
)
def test_gymnasiums_reference_values(env, gamma, start, value, evaluate_policies):
    job = Setup(env=env, params={"gamma": gamma, "evaluate_policies": evaluate_policies})
    assert job.plan.algorithm == "value_iteration"
    policy = job.run().policy
    assert act(policy, [start])["value"][0] == pytest.approx(value, abs=1e-6)
    assert policy.manifest.error_bound <= 1e-7


@pytest.mark.parametrize(("gamma", "values"), [(0.9, [26.244, 29.484, 33.484]), (0.96, [74.6496])])
def test_the_forests_reference_values(gamma, values):
    policy = solving(FOREST, gamma=gamma).run().policy
    np.testing.assert_allclose(act(policy, [0, 1, 2])["value"][: len(values)], values, atol=1e-6, rtol=0)


def test_taxis_return_over_all_300_starts():
    policy, taxi, returns = Setup(env="Taxi-v4").run().policy, gymnasium.make("Taxi-v4").unwrapped, []
    for state in np.flatnonzero(taxi.initial_state_distrib).tolist():
        total, ended = 0, False
        while not ended:
            ((_, state, reward, ended),) = taxi.P[state][act(policy, [state])["action"][0]]
            total += reward
        returns.append(total)
    assert (len(returns), np.mean(returns)) == (300, pytest.approx(7.93))


def test_without_a_discount_the_policy_ends_rather_than_circles():
    """On FrozenLake, walking into a wall for ever has the same Q as the way to the goal."""
    run = Setup(env="FrozenLake-v1", env_params={"is_slippery": False}, params={"gamma": 1}).run()
    assert run.result.score.mean_return == act(run.policy, [0])["value"][0] == 1


def test_a_discount_of_1_is_refused_where_there_is_no_end_or_no_limit():
    with pytest.raises(InvalidInputError, match="state 0 has none"):
        solving(FOREST, gamma=1)
    with pytest.raises(InvalidInputError, match="a loop pays for ever"):
        solving([("a", "stay", "a", 1, 1, False), ("a", "leave", "end", 1, 0, True)], gamma=1).run()


def test_without_a_discount_a_free_loop_that_beats_ending_is_refused():
    rows = [("a", "stay", "b", 1, 0, False), ("b", "stay", "a", 1, 0, False), ("a", "quit", "end", 1, -5, True)]
    with pytest.raises(InvalidInputError, match="circling for ever"):
        solving(rows, gamma=1).run()


def test_without_a_discount_a_hopeless_way_to_the_end_does_no_harm():
    gambles = [
        (n, "gamble", *outcome) for n in range(30) for outcome in [(n + 1, 0.1, -1, n == 29), (0, 0.9, -1, False)]
    ]
    walks = [(n, "walk", n + 1, 1, -1, n == 29) for n in range(30)]
    assert act(solving(gambles + walks, gamma=1).run().policy, [0])["value"][0] == -30
    with pytest.raises(InvalidInputError, match="can last too long"):
        solving(gambles, gamma=1).run()


def test_spaces_depend_on_every_name_and_not_on_the_order_of_rows():
    def spaces(names):
        return solving([(name, "stay", name, 1, 0, False) for name in names]).spaces

    assert spaces(range(102)) == spaces(reversed(range(102))) != spaces([*range(101), 500])


def test_values_too_large_for_the_tolerance_still_end_with_a_true_bound():
    run = solving([(*row[:4], row[4] * 1e15, False) for row in FOREST], gamma=0.9).run()
    assert run.last(Checkpoint).steps < 100
    assert abs(act(run.policy, [0])["value"][0] - 26.244e15) <= run.policy.manifest.error_bound < 1e4


def random_rows(seed, ending):
    random, rows = np.random.default_rng(seed), []
    states = int(random.integers(1, 5))
    for state in range(states):
        for action in random.choice(3, random.integers(1, 4), replace=False).tolist():
            chances = random.dirichlet(np.ones(random.integers(1, 4))) * (1 - ending)
            rows += [(state, action, int(random.integers(states)), p, random.normal(1, 3), False) for p in chances]
            rows += [(state, action, "end", ending, random.normal(), True)] * (ending > 0)
    return states, rows


def best_by_brute_force(states, rows, gamma):
    """Each deterministic policy's values by a linear solve. The optimal one is the best in every state at once."""
    values = {}
    for policy in itertools.product(*({row[1] for row in rows if row[0] == state} for state in range(states))):
        matrix, rewards = np.eye(states), np.zeros(states)
        for state, action, next_state, chance, reward, terminal in rows:
            if action == policy[state]:
                rewards[state] += chance * reward
                if not terminal:
                    matrix[state, next_state] -= gamma * chance
        values[policy] = np.linalg.solve(matrix, rewards)
    return np.max(list(values.values()), axis=0), values


@given(
    st.integers(0, 2**32),
    st.sampled_from([(0, 0), (0.5, 0), (0.99, 0), (0.9, 0.3), (0.999, 0.01), (1, 0.05)]),
    st.booleans(),
    st.sampled_from([1, 2, 5, None]),
)
@settings(derandomize=True, database=None, deadline=None, max_examples=150)
def test_the_bound_holds_on_random_mdps_however_early_it_stops(seed, discount_and_ending, evaluate_policies, sweeps):
    gamma, ending = discount_and_ending
    states, rows = random_rows(seed, ending)
    best, by_policy = best_by_brute_force(states, rows, gamma)
    policy = solving(rows, sweeps, gamma=gamma, evaluate_policies=evaluate_policies).run().policy
    found, bound = act(policy, list(range(states))), policy.manifest.error_bound
    if bound is not None:
        assert np.abs(found["value"] - best).max() <= bound + 1e-10
    if sweeps is None:
        assert bound <= 1e-7
        np.testing.assert_allclose(by_policy[tuple(adapter_for(policy).actions(found["action"]))], best, atol=1e-5)
