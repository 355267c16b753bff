"""Tries an environment, and says what it is like."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import gymnasium
import numpy as np
from pydantic import BaseModel, JsonValue

from rl.catalog import limits
from rl.envs import registry
from rl.envs.copies import Copies, mask_reader, resetting
from rl.errors import EnvironmentFaultError, InvalidInputError, brief
from rl.runtime.actions import ActionMapping
from rl.runtime.spaces import Array, Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Spaces, Tuple

# A bound this large stands for "none", as in Box(-finfo.max, finfo.max).
_NO_BOUND = 1e30


class Description(BaseModel, frozen=True):
    spaces: Spaces
    max_episode_steps: int | None
    example_request: dict[str, JsonValue]
    """A body for `act`, with a real observation."""


def describe(env_id: str, params: dict[str, Any], modules: Sequence[str] = ()) -> Description:
    """Make the environment, reset it and take one legal step."""
    spec = registry.find(env_id, modules)
    with closing(registry.make(spec, params)) as env:
        spaces = spaces_of(env)
        copies = Copies(lambda: env, spaces, 1)
        copies.reset(0, seed=0)
        copies.check()
        leaves = iter(copies.inputs)
        example = {"observation": _as_json(spaces.observation, leaves)}
        if spaces.masked:
            example["action_mask"] = next(leaves)[0].astype(int).tolist()
        copies.step(0, copies.split(_legal_action(spaces, copies.inputs[-1][0]))[0])
        copies.check()
    return Description(spaces=spaces, max_episode_steps=spec.max_episode_steps, example_request=example)


def spaces_of(env: registry.Env) -> Spaces:
    """The environment's spaces, and whether it masks actions, which only a reset reveals."""
    observation = _convert(getattr(env, "observation_space", None), "observation")
    action = _convert(getattr(env, "action_space", None), "action")
    if isinstance(action, Dict | Tuple):
        raise InvalidInputError(
            f"env: expected Discrete, MultiDiscrete, MultiBinary or Box actions; got {action.type}."
        )
    _, info = resetting(env, seed=0)
    masked = not isinstance(action, Box) and mask_reader(env)(info) is not None
    spaces = Spaces(observation=observation, action=action, masked=masked)
    for what, amount, limit in [
        ("network inputs for its observations", spaces.features, limits.MAX_OBSERVATION_FEATURES),
        ("network outputs for its actions", action.outputs if action.size else 0, limits.MAX_ACTION_OUTPUTS),
    ]:
        if not 0 < amount <= limit:
            raise InvalidInputError(f"env: it needs {amount:,} {what}; expected 1 to {limit:,}.")
    if len(set(spaces.input_names)) < len(spaces.input_names):
        raise InvalidInputError("env: two parts of its observation have the same dotted path. Rename one of the keys.")
    return spaces


def _convert(space: object, role: str) -> Space:
    match space:
        case gymnasium.spaces.Box():
            return Box(shape=space.shape, dtype=str(space.dtype), low=_bound(space.low), high=_bound(space.high))
        case gymnasium.spaces.Discrete():
            return Discrete(n=int(space.n), start=int(space.start))
        case gymnasium.spaces.MultiDiscrete():
            nvec, start = space.nvec.ravel().tolist(), space.start.ravel().tolist()
            return MultiDiscrete(shape=space.shape, dtype=str(space.dtype), nvec=nvec, start=start)
        case gymnasium.spaces.MultiBinary():
            return MultiBinary(shape=space.shape)
        case gymnasium.spaces.Dict() if space.spaces and all(isinstance(key, str) for key in space.spaces):
            return Dict(spaces={key: _convert(part, role) for key, part in space.spaces.items()})
        case gymnasium.spaces.Tuple() if space.spaces:
            return Tuple(spaces=[_convert(part, role) for part in space.spaces])
    raise EnvironmentFaultError(
        f"The environment's {role} space holds {brief(space)}. Supported are Box, Discrete, MultiDiscrete, "
        "MultiBinary, and a non-empty Tuple or Dict (with string keys) of them."
    )


def _bound(bound: Array) -> Any:
    numbers = np.where(np.abs(bound.astype(float)) < _NO_BOUND, bound, np.array(None))
    return numbers.flat[0] if bound.size and (bound == bound.flat[0]).all() else numbers.tolist()


def _as_json(space: Space, leaves: Any) -> JsonValue:
    match space:
        case Dict():
            return {key: _as_json(space.spaces[key], leaves) for key in sorted(space.spaces)}
        case Tuple():
            return [_as_json(part, leaves) for part in space.spaces]
    value: JsonValue = next(leaves)[0].tolist()
    return value


def _legal_action(spaces: Spaces, mask: Array) -> Array:
    flat = [0] * spaces.action.size
    if spaces.masked and not isinstance(spaces.action, Box):
        flat = [int(flags.argmax()) for flags in np.split(mask, spaces.action.counts.cumsum()[:-1])]
    actions: Array = ActionMapping(spaces.action)(np.array([flat]))
    return actions
