"""From an environment's Gymnasium spaces to `Spaces`."""

import hashlib
from typing import Any

import gymnasium
import numpy as np
import orjson

from rl.catalog import limits
from rl.envs.copies import mask_reader, resetting
from rl.envs.documents import DocumentSpace
from rl.envs.registry import Env
from rl.errors import EnvironmentFaultError, InvalidInputError, brief
from rl.runtime.spaces import Array, Box, Dict, Discrete, MultiBinary, MultiDiscrete, Name, Space, Spaces, Tuple
from rl.runtime.vocabulary import Vocabulary

_NAMES_SHOWN = 100
# A bound this large stands for "none", as in Box(-finfo.max, finfo.max).
_NO_BOUND = 1e30
_NO_INTEGER_BOUND = 2**31 - 1  # Gymnasium turns an infinite bound into the dtype's extreme.


def spaces_and_info(env: Env, vocabulary: Vocabulary | None) -> tuple[Spaces, dict[str, Any]]:
    """Only a reset reveals whether actions are masked. Its info is returned too, since a reset may be slow."""
    observation = _convert(getattr(env, "observation_space", None), "observation")
    action = _convert(getattr(env, "action_space", None), "action")
    if isinstance(action, Dict | Tuple):
        raise InvalidInputError(
            f"env: expected Discrete, MultiDiscrete, MultiBinary or Box actions; got {action.type}."
        )
    if vocabulary:
        observation, action = _named(vocabulary.states), _named(vocabulary.actions)
    _, info = resetting(env, seed=0)
    masked = not isinstance(action, Box) and mask_reader(env)(info) is not None
    spaces = Spaces(observation=observation, action=action, masked=masked, stacked_frames=_stacked_frames(env))
    _check_usable(spaces)
    return spaces, info


def _check_usable(spaces: Spaces) -> None:
    outputs = spaces.action.outputs if spaces.action.size else 0
    if not 0 < outputs <= limits.MAX_ACTION_OUTPUTS:
        raise InvalidInputError(
            f"env: its actions have {outputs:,} values; expected 1 to {limits.MAX_ACTION_OUTPUTS:,}."
        )
    if not all(0 < leaf.size <= limits.MAX_OBSERVATION_FEATURES for leaf in spaces.leaves.values()):
        raise InvalidInputError(f"env: expected 1 to {limits.MAX_OBSERVATION_FEATURES:,} numbers in an observed array.")
    if len(set(spaces.input_names)) < len(spaces.input_names):
        raise InvalidInputError("env: two parts of its observation have the same dotted path. Rename one of the keys.")


def _named(names: list[Name]) -> Discrete:
    digest = hashlib.sha256(orjson.dumps(names)).hexdigest()[:32]
    return Discrete(n=len(names), names=names[:_NAMES_SHOWN], names_digest=digest)


def _stacked_frames(env: Env) -> int:
    """Only if stacking is the last thing done to an observation can it be rebuilt from single frames."""
    while isinstance(env, gymnasium.wrappers.TimeLimit):
        env = env.env
    if type(env) is gymnasium.wrappers.FrameStackObservation and env.padding_type == "reset":
        return env.stack_size if isinstance(env.observation_space, gymnasium.spaces.Box) else 1
    return 1


def _convert(space: object, role: str) -> Space:
    match space:
        case DocumentSpace():
            return space.document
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
    no_bound = _NO_BOUND if bound.dtype.kind == "f" else _NO_INTEGER_BOUND
    numbers = np.where(np.abs(bound.astype(float)) < no_bound, bound, np.array(None))
    return numbers.flat[0] if bound.size and (bound == bound.flat[0]).all() else numbers.tolist()
