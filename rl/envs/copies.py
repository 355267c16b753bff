"""Copies of one environment, whose latest observations form a batch.

Gymnasium's own vector environments zero-fill missing masks, share seeds between neighbours, and
cannot step only some of their copies, which scoring needs. This does less, and checks what it gets.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rl.envs.registry import Env
from rl.errors import EnvironmentFaultError, brief, cause
from rl.runtime.actions import leaves_a_choice
from rl.runtime.spaces import Array, Box, Discrete, Leaf, Spaces, pick

# Called before anything that may take long. It may raise to interrupt training.
Pulse = Callable[[], None]

# Rewards are stored as float32.
_LARGEST_REWARD = float(np.finfo(np.float32).max)


class Copies:
    def __init__(self, make: Callable[[], Env], spaces: Spaces, count: int, pulse: Pulse = lambda: None) -> None:
        self._make, self._spaces, self._pulse = make, spaces, pulse
        self._envs: dict[int, Env] = {}
        self._mask_readers: dict[int, Callable[[Any], Any]] = {}
        # A policy's inputs, with a row for each copy. They are copied, since environments reuse their arrays.
        self.inputs = spaces.blank_inputs(count)
        self._leaves = list(zip(spaces.leaves.items(), self.inputs, strict=False))
        for (_, leaf), batch in self._leaves:
            if not isinstance(leaf, Box):
                batch[:] = leaf.firsts.reshape(leaf.shape)
        if spaces.masked:
            self.inputs[-1][:] = True
        self._checks = [_validity(leaf) for leaf in spaces.leaves.values()]

    def __len__(self) -> int:
        return len(self.inputs[0])

    def reset(self, index: int, seed: int | None = None) -> None:
        """Start an episode. A copy is made when it is first needed."""
        self._pulse()
        if index not in self._envs:
            self._envs[index] = self._make()
            self._mask_readers[index] = mask_reader(self._envs[index])
        observation, info = resetting(self._envs[index], seed)
        self._store(index, observation, info, ended=False)

    def step(self, index: int, action: Any) -> tuple[float, bool, bool]:
        """Returns the reward, whether the episode terminated, and whether it ended in any way."""
        self._pulse()
        try:
            observation, reward, terminated, truncated, info = self._envs[index].step(action)
            terminated, ended = bool(terminated), bool(terminated or truncated)
            reward = reward.item() if isinstance(reward, np.ndarray) else float(reward)
        except (Exception, SystemExit) as error:
            raise EnvironmentFaultError(f"The environment's step failed ({cause(error)}).") from error
        if not abs(reward) <= _LARGEST_REWARD:
            raise EnvironmentFaultError(
                f"The environment emitted a reward of {'NaN' if math.isnan(reward) else reward}."
            )
        self._store(index, observation, info, ended)
        return reward, terminated, ended

    def split(self, actions: Array) -> list[Any]:
        """A batch of actions as one for each copy, in the type that `step` expects."""
        return actions.tolist() if isinstance(self._spaces.action, Discrete) else list(actions)

    def check(self) -> None:
        """Refuse values that would corrupt learning. Done by the batch, which is far cheaper than by the step."""
        for name, batch, (is_valid, fault) in zip(self._spaces.input_names, self.inputs, self._checks, strict=False):
            if not is_valid(batch).all():
                raise EnvironmentFaultError(
                    f"The environment emitted {fault} in its {name}: {batch[~is_valid(batch)][0]}."
                )
        action = self._spaces.action
        if self._spaces.masked and not isinstance(action, Box) and not leaves_a_choice(action, self.inputs[-1]).all():
            raise EnvironmentFaultError("The environment's action mask left no legal action in a running episode.")

    def close(self) -> None:
        for env in self._envs.values():
            env.close()

    def _store(self, index: int, observation: Any, info: Any, ended: bool) -> None:
        for (path, leaf), batch in self._leaves:
            try:
                value = np.asarray(pick(observation, path) if path else observation)
                is_exact = value.shape == leaf.shape and value.dtype == batch.dtype
                batch[index] = value if is_exact else _converted(value, leaf)
            except (ValueError, TypeError, LookupError, OverflowError) as error:
                raise EnvironmentFaultError(
                    f"The environment emitted an observation that does not fit its space ({cause(error)})."
                ) from error
        if self._spaces.masked:
            self._store_mask(index, self._mask_readers[index](info), ended)

    def _store_mask(self, index: int, mask: Any, ended: bool) -> None:
        masks = self.inputs[-1]
        if ended and (mask is None or not mask.any()):
            masks[index] = True  # Nothing is chosen in a final state, so it needs no mask.
        elif mask is None or mask.shape != masks.shape[1:]:
            got = "none" if mask is None else mask.size
            raise EnvironmentFaultError(f"The environment's action mask should have {masks.shape[1]} flags; got {got}.")
        else:
            masks[index] = mask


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


def _validity(leaf: Leaf) -> tuple[Callable[[Array], Array], str]:
    if isinstance(leaf, Box):
        return np.isfinite, "NaN or infinity"
    first, end = leaf.firsts.reshape(leaf.shape), (leaf.firsts + leaf.counts).reshape(leaf.shape)
    return lambda batch: (first <= batch) & (batch < end), f"a value outside its {leaf.type} space"
