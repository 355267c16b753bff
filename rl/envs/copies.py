"""Copies of one environment, whose latest observations form a batch.

Gymnasium's own vector environments zero-fill missing masks, share seeds between neighbours, and
cannot step only some of their copies, which scoring needs. This does less, and checks what it gets.
"""

import itertools
import logging
import math
import random
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from rl.envs.registry import Env
from rl.errors import EnvironmentFaultError, brief, cause
from rl.runtime.actions import leaves_a_choice
from rl.runtime.spaces import Array, Box, Discrete, Leaf, Spaces, pick

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

# Called before anything that may take long. It may raise to interrupt training.
Pulse = Callable[[], None]

# Rewards are stored as float32.
_LARGEST_REWARD = float(np.finfo(np.float32).max)


class Copies:
    def __init__(self, make: Callable[[], Env], spaces: Spaces, count: int, pulse: Pulse = lambda: None) -> None:
        self._make, self._spaces, self.pulse = make, spaces, pulse
        self._envs: dict[int, Env] = {}
        self._mask_readers: dict[int, Callable[[Any], Any]] = {}
        # A policy's inputs, with a row for each copy. They are copied, since environments reuse their arrays.
        self.inputs = spaces.blank_inputs(count)
        self._leaves = list(zip(spaces.leaves.items(), self.inputs, strict=False))
        self._recent = self.inputs[: len(spaces.leaves)] if spaces.history > 1 else []
        self._newest = list(
            zip(spaces.emitted.items(), [batch[:, -1] for batch in self._recent] or self.inputs, strict=False)
        )
        for (_, leaf), batch in self._leaves:
            if not isinstance(leaf, Box):
                batch[:] = leaf.firsts.reshape(leaf.shape)
        if spaces.masked:
            self.inputs[-1][:] = True
        self._infos: list[dict[str, Any] | None] = [None] * count  # Of each running episode.
        self.steps_scored = 0

    def __len__(self) -> int:
        return len(self.inputs[0])

    def is_running(self, index: int) -> bool:
        """Whether a copy is within an episode."""
        return self._infos[index] is not None

    def each(self, work: Callable[[int, Any], Result], turns: Iterable[tuple[int, Any]]) -> list[Result]:
        """`work(index, argument)` for some copies. Every `reset` and `step` is called from within this."""
        return list(itertools.starmap(work, turns))

    def reset(self, index: int, seed: int | None = None) -> None:
        """Start an episode. A copy is made when it is first needed."""
        self.pulse()
        if index not in self._envs:
            self._envs[index] = self._make()
            self._mask_readers[index] = mask_reader(self._envs[index])
        observation, info = resetting(self._envs[index], seed)
        self._store(index, observation, info, terminated=False, ended=False)
        for batch in self._recent:
            batch[index, :-1] = batch[index, -1]

    def step(self, index: int, action: Any) -> tuple[float, bool, bool]:
        """Returns the reward, whether the episode terminated, and whether it ended in any way."""
        self.pulse()
        try:
            observation, reward, terminated, truncated, info = self._envs[index].step(action)
            terminated, ended = bool(terminated), bool(terminated or truncated)
            info = info or {}
            reward = reward.item() if isinstance(reward, np.ndarray) else float(reward)
        except (Exception, SystemExit) as error:
            raise EnvironmentFaultError(f"The environment's step failed ({cause(error)}).") from error
        if not abs(reward) <= _LARGEST_REWARD:
            raise EnvironmentFaultError(
                f"The environment emitted a reward of {'NaN' if math.isnan(reward) else reward}."
            )
        for batch in self._recent:
            batch[index, :-1] = batch[index, 1:]
        self._store(index, observation, info, terminated, ended)
        return reward, terminated, ended

    def split(self, actions: Array) -> list[Any]:
        """A batch of actions as one for each copy, in the type that `step` expects."""
        return actions.tolist() if isinstance(self._spaces.action, Discrete) else list(actions)

    def check(self) -> None:
        """Refuse values that would corrupt learning. Done by the batch, which is far cheaper than by the step."""
        for name, ((_, leaf), batch) in zip(self._spaces.input_names, self._leaves, strict=False):
            if np.count_nonzero(valid := leaf.is_valid(batch)) < batch.size:  # A third of the time of `all`.
                fault = "NaN or infinity" if isinstance(leaf, Box) else f"a value outside its {leaf.type} space"
                raise EnvironmentFaultError(f"The environment emitted {fault} in its {name}: {batch[~valid][0]}.")
        action = self._spaces.action
        if self._spaces.masked and not isinstance(action, Box) and not leaves_a_choice(action, self.inputs[-1]).all():
            raise EnvironmentFaultError("The environment's action mask left no legal action in a running episode.")

    def expert_actions(self) -> Array:
        """Each copy's `info["expert_action"]`. A copy between episodes needs none, and gets any action."""
        space = self._spaces.action
        actions = np.zeros((len(self), *space.shape), space.dtype)
        for index, info in enumerate(self._infos):
            try:
                actions[index] = _converted(np.asarray(info["expert_action"]), space) if info is not None else 0
                if info is not None and not self._is_legal(actions[index], index):
                    raise ValueError(f"{actions[index]} is not a legal action")
            except (ValueError, TypeError, LookupError) as error:
                raise EnvironmentFaultError(f"The environment's expert_action is unusable ({cause(error)}).") from error
        return actions

    def close(self) -> None:
        for env in self._envs.values():
            close(env)

    def _is_legal(self, action: Array, index: int) -> bool:
        space = self._spaces.action
        if not space.is_valid(action).all():
            return False
        if not self._spaces.masked or isinstance(space, Box):
            return True
        return bool(self.inputs[-1][index, space.counts.cumsum() - space.counts + action.ravel() - space.firsts].all())

    def _store(self, index: int, observation: Any, info: Any, terminated: bool, ended: bool) -> None:
        self._infos[index] = None if ended else info
        for (path, leaf), batch in self._newest:
            try:
                value = np.asarray(pick(observation, path) if path else observation)
                is_exact = value.shape == leaf.shape and value.dtype == batch.dtype
                batch[index, ...] = value if is_exact else _converted(value, leaf)
            except (ValueError, TypeError, LookupError, OverflowError) as error:
                raise EnvironmentFaultError(
                    f"The environment emitted an observation that does not fit its space ({cause(error)})."
                ) from error
        if self._spaces.masked:
            self._store_mask(index, None if terminated else self._mask_readers[index](info), ended)
        elif "action_mask" in info and info["action_mask"] is not None and not isinstance(self._spaces.action, Box):
            raise EnvironmentFaultError("The environment's step gave an action mask, so its reset must give one too.")

    def _store_mask(self, index: int, mask: Any, ended: bool) -> None:
        masks = self.inputs[-1]
        if ended and (mask is None or not mask.any()):
            masks[index] = True  # Nothing is chosen in a final state, so it needs no mask.
        elif mask is None or mask.shape != masks.shape[1:]:
            got = "none" if mask is None else mask.size
            raise EnvironmentFaultError(f"The environment's action mask should have {masks.shape[1]} flags; got {got}.")
        else:
            masks[index] = mask


def seed_globals(seed: int) -> None:
    """Many simulators draw from these instead of from their own `np_random`."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def close(env: Env) -> None:
    """A failure here must neither fail a finished job nor hide the cause of another failure."""
    try:
        env.close()
    except Exception as error:
        logger.warning("The environment's close failed (%s).", cause(error))


@contextmanager
def opened(make: Callable[[], Env]) -> Iterator[Env]:
    env = make()
    try:
        yield env
    finally:
        close(env)


def wait_for_copies(turns: list[Future[Result]]) -> list[Result]:
    return [turn.result() for turn in turns]


def is_in_environment(frame: FrameType | None) -> bool:
    """Whether a thread is within or awaits a `reset` or a `step`, where an interruption leaves all our state whole."""
    safe = Copies.step.__code__, Copies.reset.__code__, wait_for_copies.__code__
    return any(caller.f_code in safe for caller, _ in walk_stack(frame))


def resetting(env: Env, seed: int | None) -> tuple[Any, dict[str, Any]]:
    try:
        result = env.reset(seed=seed)
    except (Exception, SystemExit) as error:
        raise EnvironmentFaultError(f"The environment's reset failed ({cause(error)}).") from error
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise EnvironmentFaultError(f"The environment's reset should return (observation, info); got {brief(result)}.")
    return result


def mask_reader(env: Env) -> Callable[[Any], Array | None]:
    """Reads a flat mask from `info["action_mask"]` or from an `action_masks()` method, if there is either."""
    method = env.get_wrapper_attr("action_masks") if env.has_wrapper_attr("action_masks") else None

    def read(info: Any) -> Array | None:
        try:
            mask = method() if callable(method) else info.get("action_mask")
            if mask is None:
                return None
            # Gymnasium's masks for MultiDiscrete are a tuple, with an array for each element.
            return np.asarray(np.hstack(mask) if isinstance(mask, tuple) else mask, bool).ravel()
        except Exception as error:
            raise EnvironmentFaultError(f"The environment's action mask could not be read ({cause(error)}).") from error

    return read


def _converted(value: Array, leaf: Leaf) -> Array:
    """Forgives another dtype and axes of length one. Assignment alone would also broadcast, round and wrap."""
    if value.squeeze().shape != tuple(length for length in leaf.shape if length != 1):
        raise ValueError(f"expected shape {leaf.shape}; got {value.shape}")
    converted = value.astype(leaf.dtype)
    if converted.dtype.kind != "f" and (converted != value).any():
        raise ValueError(f"expected {leaf.dtype} values; got {value[converted != value][0]}")
    return converted.reshape(leaf.shape)
