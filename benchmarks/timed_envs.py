"""The env module of overhead.py, which puts its stopwatches inside the trainer. They print to the job's log."""

import dataclasses
import sys
import time
from typing import Any

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv


class Stamping(CartPoleEnv):
    has_stepped = False

    def step(self, action: Any) -> Any:
        if not self.has_stepped:
            self.has_stepped = True
            print("Stepped at", time.time())
        return super().step(action)


def time_learning(run: Any) -> None:
    """Each checkpoint prints the total so far, and the last comes after all learning."""
    iterate, save, turns = run._iterate, run.save, []

    def timed_iterate(self: Any) -> None:
        start = time.thread_time()
        iterate(self)
        turns.append(time.thread_time() - start)

    def telling_save(self: Any) -> Any:
        print("Learned for", sum(turns))
        return save(self)

    run._iterate, run.save = timed_iterate, telling_save


gymnasium.register("Stamping-v0", Stamping, max_episode_steps=500)
# A built-in id would not load this file.
for env in ("CartPole-v1", "Pendulum-v1", "HalfCheetah-v5"):
    gymnasium.registry[f"Timed{env}"] = dataclasses.replace(gymnasium.spec(env), id=f"Timed{env}")
if training := sys.modules.get("rl.training"):
    time_learning(training._Run)
