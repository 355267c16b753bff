"""Probe environments. Each isolates one ability or one fault. The services under test load this as an env module."""

import ctypes
import os
import subprocess
import time

import gymnasium
import numpy as np
from gymnasium import spaces

# Each action space, with the right action for cue 0 and for cue 1.
ACTIONS = {
    "discrete": (spaces.Discrete(3, start=-1), -1, 1),
    "multi_discrete": (spaces.MultiDiscrete([[2, 4]], start=[[5, -2]]), [[5, 1]], [[6, -2]]),
    "multi_binary": (spaces.MultiBinary(3), [1, 0, 1], [0, 1, 1]),
    "box": (spaces.Box(np.float32([0, 300]), np.float32([1, 500])), [0.2, 450], [0.8, 340]),
    "box64": (spaces.Box(-1, 1, (1, 1), np.float64), [[-0.5]], [[0.5]]),
    "integer_box": (spaces.Box(0, 4, (1,), np.int64), [0], [3]),
    "unbounded": (spaces.Box(-np.inf, np.inf, (1,)), [-1.5], [1.5]),
    "half_bounded": (spaces.Box(0, np.inf, (1,)), [0], [1.5]),
}

NESTED = spaces.Dict(
    zone=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Dict(flags=spaces.MultiBinary([2, 2]))]),
    counts=spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[1, 1], [0, -2]]),
    level=spaces.Box(0, 1, (), np.float64),
    sensors=spaces.Tuple([spaces.Box(0, 9, (2,), dtype) for dtype in (np.int32, np.uint16, np.float16)]),
    switch=spaces.Box(0, 1, (1,), np.bool_),
)


def _nested(cue):
    return {
        "level": np.float64(0.5),
        "zone": (2 * cue - 1, {"flags": np.int8([[0, 1], [1, 0]])}),
        "sensors": (np.int32([1, 2]), np.uint16([3, 4]), np.float16([5, 6])),
        "counts": np.array([[1, 3], [0, -2]]),
        "switch": np.array([True]),
    }


def _image(shape):
    return spaces.Box(0, 255, shape, np.uint8), lambda cue: np.full(shape, 50 + 150 * cue, np.uint8)


# Each observation space, with how it shows the cue.
OBSERVATIONS = {
    "box": (spaces.Box(-1, 1, (1,)), lambda cue: np.float32([2 * cue - 1])),
    "offset64": (spaces.Box(0, np.inf, (1,), np.float64), lambda cue: np.array([1e9 + cue])),
    "discrete": (spaces.Discrete(2, start=7), lambda cue: 7 + cue),
    "nested": (NESTED, _nested),
    "channels_first": _image((3, 64, 64)),
    "channels_last": _image((64, 64, 3)),
    "text": (spaces.Text(5), str),
}


class Cue(gymnasium.Env):
    """Shows one of two cues, and pays `stake` for the action that goes with it, `delay` steps later."""

    def __init__(self, actions="discrete", observations="box", delay=0, stake=1.0):
        self.action_space, *self.right = ACTIONS[actions]
        self.observation_space, self.show = OBSERVATIONS[observations]
        self.delay, self.stake = delay, stake
        if delay:
            self.observation_space = spaces.Box(-2, 2, (3,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.time, self.earned = int(self.np_random.integers(2)), 0, 0.0
        return self.observe(), {"expert_action": self.right[self.cue]}

    def step(self, action):
        assert self.action_space.contains(action), action
        if self.time == 0:
            self.earned = self.merit(action)
        self.time += 1
        ended = self.time > self.delay
        return self.observe(), self.stake * self.earned * ended, ended, False, {"expert_action": self.right[self.cue]}

    def merit(self, action):
        if not isinstance(self.action_space, spaces.Box):
            return float(np.mean(np.asarray(action) == self.right[self.cue]))
        return max(1 - float(np.mean(np.abs(action - self.right[self.cue]) / np.abs(np.subtract(*self.right)))), -2.0)

    def observe(self):
        return np.float32([self.cue, self.time / self.delay, self.earned]) if self.delay else self.show(self.cue)


class Constant(gymnasium.Env):
    """One observation, and a reward of 1 at every step. After five steps it is cut off, or else terminates."""

    observation_space = spaces.Box(-1, 1, (1,))

    def __init__(self, actions="discrete", terminates=False, pause=0.0):
        self.action_space, self.terminates, self.pause = ACTIONS[actions][0], terminates, pause

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        if self.pause:
            time.sleep(self.pause)
        self.time += 1
        ended = self.time == 5
        return np.zeros(1, np.float32), 1.0, ended and self.terminates, ended and not self.terminates, {}


class Counting(gymnasium.Env):
    """Observes and pays the number of steps taken, always in the same array."""

    observation_space = spaces.Box(0, 100, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, length=3, terminates=True):
        self.length, self.terminates, self.count = length, terminates, np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        self.count[0] = 0
        return self.count, {}

    def step(self, action):
        self.count += 1
        ended = bool(self.count[0] == self.length)
        return self.count, float(self.count[0]), ended and self.terminates, ended and not self.terminates, {}


class Drifting(gymnasium.Env):
    """Pays for naming the sign of one number, while the other grows for as long as the copy lives."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Discrete(2)
    age = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age += 1
        self.signal = self.np_random.normal()
        return np.float32([1000 + 50 * self.signal, self.age]), {}

    def step(self, action):
        return np.float32([1000, self.age]), float(action == (self.signal > 0)), True, False, {}


class Masked(gymnasium.Env):
    """Higher actions pay more, but only a few are legal at each step, and an illegal one raises."""

    observation_space = spaces.Box(0, 1, (1,))

    def __init__(self, sizes=(6,), legal=2, by_method=False):
        self.sizes, self.legal, self.by_method = sizes, legal, by_method
        self.action_space = spaces.Discrete(sizes[0]) if len(sizes) == 1 else spaces.MultiDiscrete(sizes)
        if by_method:
            self.action_masks = lambda: np.concatenate(self.masks)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.deal()

    def step(self, action):
        assert all(mask[choice] for mask, choice in zip(self.masks, np.atleast_1d(action), strict=True)), "illegal"
        self.time += 1
        observation, info = self.deal()
        return observation, float(np.mean(np.divide(action, self.sizes))), self.time == 4, False, info

    def deal(self):
        legal = self.legal if self.time < 4 else 0
        self.masks = tuple((self.np_random.permutation(size) < legal).astype(np.int8) for size in self.sizes)
        mask = self.masks[0] if len(self.sizes) == 1 else self.masks
        return np.zeros(1, np.float32), {} if self.by_method else {"action_mask": mask}


class Aliased(gymnasium.Env):
    """Pays for doing what was not done last, which it does not show. No deterministic policy earns anything."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.last = None
        return 0, {}

    def step(self, action):
        reward, self.last = float(self.last not in (None, action)), action
        return 0, reward, False, False, {}


class Tabular(gymnasium.Env):
    """Follows its model `P`, which has the shape of a `Cue` task or, given `terminates`, of a `Constant` one."""

    def __init__(self, actions="discrete", delay=0, stake=1.0, terminates=None):
        if terminates is None:
            # States 0 and 1 are the cues. Then come the waits, in pairs: after a wrong action, and after a right one.
            self.starts, states = 2, 2 + 2 * delay

            def outcome(state, action):
                is_right = action == state if state < 2 else state % 2
                is_last = state // 2 == delay
                return 1.0, 0 if is_last else state // 2 * 2 + 2 + is_right, stake * is_right * is_last, is_last
        else:
            self.starts, states = 1, 5

            def outcome(state, action):
                return 1.0, (state + 1) % 5, 1.0, terminates and state == 4

        self.P = [[[outcome(state, action)] for action in range(2)] for state in range(states)]
        self.observation_space, self.action_space = spaces.Discrete(states), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(self.starts))
        return self.state, {}

    def step(self, action):
        ((_, self.state, reward, terminated),) = self.P[self.state][action]
        return self.state, reward, terminated, False, {}


class Spot(gymnasium.Env):
    """Pays for saying which of the four corners of a noisy picture a small bright spot is nearest to."""

    observation_space = spaces.Box(0, 255, (20, 20, 1), np.uint8)
    action_space = spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.corner = int(self.np_random.integers(4))
        row, column = self.np_random.integers(7, size=2) + 11 * np.array(divmod(self.corner, 2))
        self.picture = self.np_random.integers(100, size=(20, 20, 1), dtype=np.uint8)
        self.picture[row : row + 3, column : column + 3] = 255
        return self.picture, {}

    def step(self, action):
        return self.picture, float(action == self.corner), True, False, {}


class Tightrope(gymnasium.Env):
    """Pays 1 a step until the walker, who leans ever further unless corrected, is more than 1 off the rope.

    The expert corrects at once, so its own runs never show what to do when leaning. A slow gust, which
    it cancels too, is what is easy to learn from them, and any error in that grows.
    """

    observation_space = spaces.Box(-2, 2, (2,))
    action_space = spaces.Box(-2, 2, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lean = 0.0
        return self.look()

    def step(self, action):
        self.lean = 1.2 * self.lean + self.gust + float(action[0])
        observation, info = self.look()
        return observation, 1.0, abs(self.lean) > 1, False, info

    def look(self):
        self.gust = self.np_random.uniform(-0.5, 0.5)
        return np.float32([self.lean, self.gust]), {"expert_action": [-1.2 * self.lean - self.gust]}


class Faulty(Constant):
    """Misbehaves once this copy has taken `after` steps."""

    def __init__(self, fault="none", after=0):
        super().__init__()
        self.fault, self.after, self.age = fault, after, 0

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.age += 1
        match self.fault if self.age > self.after else "none":
            case "raises":
                raise RuntimeError("the valve is stuck \0 \ud800")
            case "exits":
                raise SystemExit(3)
            case "hangs":
                print("hanging", flush=True)
                time.sleep(600)
            case "holds_the_gil":
                subprocess.Popen(["sleep", "600"])
                print("holding the GIL", flush=True)
                ctypes.PyDLL(None).sleep(600)
            case "crashes":
                ctypes.string_at(0)
            case "vanishes":
                os._exit(7)
            case "nan_reward":
                reward = float("nan")
            case "nan_observation":
                observation = np.float32([np.nan])
            case "wrong_shape":
                observation = np.zeros(3, np.float32)
            case "masks_late":
                rest[-1] = {"action_mask": [1, 0, 0]}
            case "chatters":
                print("blah " * 400)
        return observation, reward, *rest

    def close(self):
        if self.fault in ("raises", "cannot_close"):
            raise BrokenPipeError("cannot say goodbye")


for probe in (Cue, Constant, Counting, Drifting, Masked, Tabular, Spot, Faulty):
    gymnasium.register(f"{probe.__name__}-v0", entry_point=probe)
gymnasium.register("Aliased-v0", entry_point=Aliased, max_episode_steps=20)
gymnasium.register("Tightrope-v0", entry_point=Tightrope, max_episode_steps=100)
