"""Steps a second, over a whole job with defaults, on a simulator that waits 20 ms at each step.

    python benchmarks/slow_simulator.py

The service loads this file too, as its env module.
"""

import time
from typing import Any

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv, PendulumEnv

WAIT = 0.02


class Waiting(gymnasium.Wrapper[Any, Any, Any, Any]):
    def step(self, action: Any) -> Any:
        time.sleep(WAIT)
        return self.env.step(action)


gymnasium.register("WaitingCartPole-v0", lambda: Waiting(CartPoleEnv()), max_episode_steps=200)
gymnasium.register("WaitingPendulum-v0", lambda: Waiting(PendulumEnv()), max_episode_steps=200)


def main() -> None:
    from running import run_job, running_service

    with running_service("--env-module", __file__, cold=True) as client:
        for env in ("WaitingCartPole-v0", "WaitingPendulum-v0"):
            job, _ = run_job(client, {"env": env, "steps": 15_000})
            rate = job["progress"]["steps_per_second"]
            print(
                f"{env}: {rate:.0f} steps a second, {rate * WAIT:.1f} times one copy; return {job['best_return']:.0f}"
            )


if __name__ == "__main__":
    main()
