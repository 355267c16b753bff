"""Simulators as users have them: slow, scarce, or hiding their state. An env module of the services under test."""

import os
import threading
import time
import uuid
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.classic_control import PendulumEnv

SHOWN = {
    "box": (spaces.Box(-1, 1, (1,)), lambda sign: np.float32([sign])),
    "discrete": (spaces.Discrete(3, start=-1), int),
    "nested": (
        spaces.Dict(
            sign=spaces.Discrete(3, start=-1), more=spaces.Tuple([spaces.MultiBinary(2), spaces.Box(0, 1, ())])
        ),
        lambda sign: {"sign": int(sign), "more": (np.int8([0, 1]), np.float32(0.5))},
    ),
}


class Recall(gymnasium.Env):
    """Shows a sign only at the start, and pays for naming it two steps later. A step may wait, or compute."""

    action_space = spaces.Discrete(2)

    def __init__(self, shown="box", waits=0.0, computes=0.0):
        self.observation_space, self.show = SHOWN[shown]
        self.waits, self.computes, self.thread = waits, computes, threading.get_ident()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.answer, self.time = int(self.np_random.integers(2)), 0
        return self.show(2 * self.answer - 1), {"expert_action": self.answer}

    def step(self, action):
        assert threading.get_ident() == self.thread
        if self.waits:
            time.sleep(self.waits)
        until = time.thread_time() + self.computes
        while time.thread_time() < until:
            pass
        self.time += 1
        ended = self.time == 3
        return self.show(0), float(ended and action == self.answer), ended, False, {"expert_action": self.answer}


class Licensed(Recall):
    """Each copy, in any process, holds a file in `folder`. One more than there are `licences` fails."""

    def __init__(self, folder, licences, waits=0.0):
        super().__init__(waits=waits)
        self.licence = Path(folder, f"{os.getpid()}-{uuid.uuid4()}")
        self.licence.touch()
        if len(os.listdir(folder)) > licences:  # noqa: PTH208
            raise RuntimeError("No licence is free")

    def close(self):
        self.licence.unlink()


class Rendezvous(Recall):
    """A step returns only once all who share the barrier are within one."""

    def __init__(self, barrier):
        super().__init__()
        self.barrier = barrier

    def step(self, action):
        self.barrier.wait(timeout=10)
        return super().step(action)


class BlindPendulum(PendulumEnv):
    """Shows the angle, and not the velocity."""

    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Box(-1, 1, (2,))

    def _get_obs(self):
        return super()._get_obs()[:2]


gymnasium.register("Recall-v0", Recall, max_episode_steps=3)
gymnasium.register("Licensed-v0", Licensed, max_episode_steps=3)
gymnasium.register("BlindPendulum-v0", BlindPendulum, max_episode_steps=200)
