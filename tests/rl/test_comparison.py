"""Paired intervals."""

import random

import gymnasium
import numpy as np
import pytest
from scipy import stats

from rl.comparison import Comparison, Player, compare, standing
from rl.envs.source import EnvSource
from rl.envs.uploaded import SOURCE_FILE
from tests.envs import Cue
from tests.rl.running import Setup


class Lucky(Cue):
    """Most of the return is luck, which comes from the episode's seed or, carelessly, from the global generator."""

    def __init__(self, is_careless=False):
        super().__init__()
        self.is_careless = is_careless

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + 100 * (random if self.is_careless else self.np_random).random(), *rest


gymnasium.register("Lucky-v0", entry_point=Lucky)


@pytest.fixture(scope="module")
def files():
    return Setup(env="Cue-v0", algorithm="vpg", steps=1).run().policy.files


def second_of(players, seed=0, **params):
    return compare(Comparison(EnvSource("Lucky-v0", params), players, 30, seed, 10, max_env_copies=3))[1]


def test_the_interval_is_that_of_a_paired_t_test():
    first, second = np.random.default_rng(0).normal(size=(2, 5)).tolist()
    expected = stats.ttest_rel(second, first).confidence_interval()
    assert standing(second, first).difference_from_first.ci95 == pytest.approx(expected)


def test_between_equal_stochastic_candidates_the_interval_covers_zero_95_times_in_100(files):
    intervals = [second_of([Player(files, False)] * 2, seed).difference_from_first.ci95 for seed in range(400)]
    assert 0.92 < np.mean([low <= 0 <= high for low, high in intervals]) < 0.98


@pytest.mark.parametrize("is_careless", [False, True])
def test_luck_cancels(files, is_careless):
    same = second_of([Player(files, True)] * 2, is_careless=is_careless)
    assert (same.standard_error > 3, same.difference_from_first.ci95) == (True, (0, 0))
    assert second_of([Player(files, False), None], is_careless=is_careless).difference_from_first.ci95[0] > 0


@pytest.mark.parametrize(("limit", "steps"), [(7, 7), (None, 1000)])
def test_an_upload_is_run_once_for_each_candidate_and_its_episodes_are_cut_off(capsys, limit, steps):
    source = b"""
import gymnasium
print("run")
class Endless(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(1)
    def reset(self, **_):
        return 0, {"expert_action": 0}
    def step(self, action):
        return 0, 1, False, False, {"expert_action": 0}
"""
    standings = compare(Comparison(EnvSource("Endless-v0", stored={SOURCE_FILE: source}), [None, None], 2, 0, limit))
    assert [each.mean_return for each in standings] == [steps, steps]
    assert capsys.readouterr().out.split() == ["run", "run"]
