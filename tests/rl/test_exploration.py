"""Finding a reward that random dithering never reaches."""

import gymnasium
import numpy as np
import pytest
import torch

from rl.parts.lingering import Lingering
from tests.rl.running import Setup


class FarDoor(gymnasium.Env):
    """Pays only for walking 45 paces to the right within 150 steps."""

    observation_space = gymnasium.spaces.Box(-150, 150, (1,))

    def __init__(self, continuous):
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,)) if continuous else gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place = 0.0
        return np.float32([0]), {}

    def step(self, action):
        self.place += float(action[0]) if np.ndim(action) else 2 * action - 1
        return np.float32([self.place]), float(self.place >= 45), self.place >= 45, False, {}


gymnasium.register("FarDoor-v0", FarDoor, max_episode_steps=150)


@pytest.mark.parametrize("algorithm", ["dqn", "sac"])
def test_roaming_finds_a_distant_reward(algorithm):
    def finds(**params):
        params |= {"warmup_steps": 10**6} | ({"final_epsilon": 1} if algorithm == "dqn" else {})
        job = Setup(env="FarDoor-v0", env_params={"continuous": algorithm == "sac"}, algorithm=algorithm, params=params)
        return job.trained_agent(20).experience.arrays["reward"].any()

    assert finds()
    assert not finds(roaming=0)


def test_dqn_stops_roaming_once_episodes_differ():
    assert not Setup(env="CartPole-v1").trained_agent(3).is_lost


def test_lingering_noise_stays_standard_normal_with_each_copys_correlation():
    lingering, random = Lingering(3, 2000), torch.Generator().manual_seed(0)
    kept = lingering.spread(0.91)
    *_, before, after = (lingering.blend(torch.randn(3, 2000, generator=random), kept).clone() for _ in range(60))
    assert after.std(1).tolist() == pytest.approx([1, 1, 1], abs=0.06)
    assert (before * after).mean(1).tolist() == pytest.approx([0, 0.7, 0.91], abs=0.08)


def test_ppo_keeps_exploring_until_it_has_seen_a_reward():
    job = Setup(env="FarDoor-v0", env_params={"continuous": False}, algorithm="ppo", max_episode_steps=20)
    torch.testing.assert_close(job.trained_agent(2).actor.state_dict(), job.agent().actor.state_dict())


@pytest.mark.parametrize(("spec", "steps"), [({}, 1600), ({"steps": 4000}, 800), ({"steps": 600}, 500)])
def test_the_warm_up_is_two_episodes_of_each_copy_if_the_budget_allows(spec, steps):
    assert Setup(env="Pendulum-v1", **spec).plan.params["warmup_steps"] == steps
