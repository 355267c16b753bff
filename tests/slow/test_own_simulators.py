"""Hidden state, and a simulator that has changed."""

import math
import statistics

import gymnasium
import pytest

from rl.runtime.score import Score
from tests import simulators  # noqa: F401

pytestmark = pytest.mark.slow


def test_a_pendulum_with_hidden_velocity_is_solved_only_with_a_history(service):
    spec = {"env": "BlindPendulum-v0", "target_return": -200, "steps": 15_000, "eval_episodes": 30}
    blind, seeing = (service.ended(job_id) for job_id in [service.submit(**spec), service.submit(**spec, history=3)])
    assert (blind["reached_target"], seeing["reached_target"]) == (False, True)
    assert blind["best_return"] < -400

    envs = [gymnasium.make(spec["env"]) for _ in range(50)]
    seen, returns = [[env.reset(seed=seed)[0].tolist()] for seed, env in enumerate(envs)], [0.0] * len(envs)
    for _ in range(200):
        actions = service.act(seeing["policy_id"], observations=[recent[-3:] for recent in seen])["actions"]
        for index, (env, action) in enumerate(zip(envs, actions, strict=True)):
            observation, reward, *_ = env.step(action)
            seen[index].append(observation.tolist())
            returns[index] += reward
    served, reported = Score.of(returns), service.call("GET", f"/v1/policies/{seeing['policy_id']}")["evaluation"]
    assert abs(served.mean_return - reported["mean_return"]) < 3 * math.hypot(
        served.standard_error, reported["standard_error"]
    )


def test_after_a_change_an_earlier_policy_halves_the_steps(service):
    earlier = service.train(env="Pendulum-v1", steps=8000)["policy_id"]
    changed = {"env": "Pendulum-v1", "env_params": {"g": 12.0}, "target_return": -220}

    def steps(**spec):
        jobs = [service.ended(job_id) for job_id in [service.submit(**changed, seed=seed, **spec) for seed in range(3)]]
        assert all(job["reached_target"] for job in jobs)
        return statistics.fmean(job["progress"]["steps"] for job in jobs)

    print(warm := steps(init_policy=earlier), fresh := steps())
    assert warm <= fresh / 2
