"""Tries an environment, and says what it is like."""

import base64
import functools
import hashlib
from collections.abc import Callable, Iterator
from typing import Any, Self

import gymnasium
import numpy as np
import orjson
from pydantic import BaseModel, JsonValue

from rl.catalog import limits
from rl.envs import registry
from rl.envs.copies import Copies, mask_reader, opened, resetting
from rl.envs.documents import DocumentSpace
from rl.envs.known_models import model_of, true_model
from rl.envs.model import Model
from rl.envs.pace import Pace, pace_of
from rl.envs.source import EnvSource
from rl.envs.stored_mdp import MDPEnv
from rl.errors import EnvironmentFaultError, InvalidInputError, brief
from rl.logic.env import ResolutionEnv
from rl.runtime.actions import ActionMapping
from rl.runtime.manifest import Manifest
from rl.runtime.spaces import Array, Box, Dict, Discrete, MultiBinary, MultiDiscrete, Name, Space, Spaces, Tuple
from rl.runtime.vocabulary import Vocabulary

DEFAULT_EPISODE_STEPS = 1000
_NAMES_SHOWN = 100
# A bound this large stands for "none", as in Box(-finfo.max, finfo.max).
_NO_BOUND = 1e30
_NO_INTEGER_BOUND = 2**31 - 1  # Gymnasium turns an infinite bound into the dtype's extreme.


class ModelFacts(BaseModel, frozen=True):
    states: int
    endless_state: Name | None
    """One from which no policy ever ends, if there is any."""


class Description(BaseModel, frozen=True):
    spaces: Spaces
    max_episode_steps: int
    example_request: dict[str, JsonValue]
    """A body for `act`, with a real observation."""
    has_expert: bool = False
    can_render: bool = False
    is_costly: bool = False
    """Whether an episode that is played by search takes seconds."""
    squares: int = 1
    """Of a game's board."""
    model: ModelFacts | None = None
    """Present if the environment's true model is known."""
    pace: Pace = "quick"

    def steps_concurrently(self, wanted: bool | None) -> bool:
        return self.pace == "waiting" if wanted is None else wanted

    def with_history(self, history: int) -> Self:
        """As a policy that sees that many observations finds it."""
        if history == self.spaces.history:
            return self
        spaces = self.spaces.with_history(history)
        if spaces.are_documents or spaces.stacked_frames > 1 or self.spaces.has_images > spaces.has_images:
            raise InvalidInputError("history: expected none for a game, a problem, or frames that have channels.")
        if Manifest(spaces=spaces).is_named:
            raise InvalidInputError("history: a stored MDP hides nothing of its state, so it takes none.")
        example = self.example_request | {"observation": [self.example_request["observation"]]}
        return self.model_copy(update={"spaces": spaces, "example_request": example, "model": None})


def describe(source: EnvSource) -> Description:
    """Make the environment, reset it and take a legal step."""
    make = source.maker()
    with opened(make) as env:
        spaces, vocabulary = spaces_of(env), vocabulary_of(env)
        has_expert = "expert_action" in resetting(env, seed=0)[1]
        copies = Copies(lambda: env, spaces, 1)
        copies.reset(0, seed=0)
        copies.check()
        leaves = iter(copies.inputs)
        example = {"observation": _as_json(spaces.observation, leaves)}
        if vocabulary:
            example["observation"] = vocabulary.states[copies.inputs[0][0]]
        elif isinstance(env.unwrapped, ResolutionEnv):
            example["observation"] = dict(env.unwrapped.example)
        elif spaces.masked:
            example["action_mask"] = next(leaves)[0].astype(int).tolist()
        # Those with documents are built in, and only a search knows a legal action.
        pace = "quick" if spaces.are_documents else pace_of(_legal_steps(copies, spaces))
        copies.check()
        episode_steps = episode_limit(env)
        has_model = model_of(env) is not None
    model = true_model(make) if has_model else None
    return Description(
        spaces=spaces,
        max_episode_steps=episode_steps,
        example_request=example,
        has_expert=has_expert,
        pace=pace,
        squares=getattr(env.unwrapped, "squares", 1) if spaces.are_documents else 1,
        can_render="rgb_array" in env.metadata.get("render_modes", ()),
        is_costly=spaces.are_documents and env.get_wrapper_attr("is_costly"),
        model=_facts(model, vocabulary) if model else None,
    )


def _legal_steps(copies: Copies, spaces: Spaces) -> Iterator[Callable[[], object]]:
    while True:
        if not copies.is_running(0):
            copies.reset(0)
        yield functools.partial(copies.step, 0, copies.split(_legal_action(spaces, copies.inputs[-1][0]))[0])
        copies.check()


def episode_limit(env: registry.Env) -> int:
    return (env.spec and env.spec.max_episode_steps) or DEFAULT_EPISODE_STEPS


def vocabulary_of(env: registry.Env) -> Vocabulary | None:
    return env.unwrapped.mdp.vocabulary if isinstance(env.unwrapped, MDPEnv) else None


def spaces_of(env: registry.Env) -> Spaces:
    """The environment's spaces, and whether it masks actions, which only a reset reveals."""
    observation = _convert(getattr(env, "observation_space", None), "observation")
    action = _convert(getattr(env, "action_space", None), "action")
    if isinstance(action, Dict | Tuple):
        raise InvalidInputError(
            f"env: expected Discrete, MultiDiscrete, MultiBinary or Box actions; got {action.type}."
        )
    if vocabulary := vocabulary_of(env):
        observation, action = _named(vocabulary.states), _named(vocabulary.actions)
    _, info = resetting(env, seed=0)
    masked = not isinstance(action, Box) and mask_reader(env)(info) is not None
    spaces = Spaces(observation=observation, action=action, masked=masked, stacked_frames=_stacked_frames(env))
    outputs = action.outputs if action.size else 0
    if not 0 < outputs <= limits.MAX_ACTION_OUTPUTS:
        raise InvalidInputError(
            f"env: its actions have {outputs:,} values; expected 1 to {limits.MAX_ACTION_OUTPUTS:,}."
        )
    if not all(0 < leaf.size <= limits.MAX_OBSERVATION_FEATURES for leaf in spaces.leaves.values()):
        raise InvalidInputError(f"env: expected 1 to {limits.MAX_OBSERVATION_FEATURES:,} numbers in an observed array.")
    if len(set(spaces.input_names)) < len(spaces.input_names):
        raise InvalidInputError("env: two parts of its observation have the same dotted path. Rename one of the keys.")
    return spaces


def _named(names: list[Name]) -> Discrete:
    digest = hashlib.sha256(orjson.dumps(names)).hexdigest()[:32]
    return Discrete(n=len(names), names=names[:_NAMES_SHOWN], names_digest=digest)


def _stacked_frames(env: registry.Env) -> int:
    """Only if stacking is the last thing done to an observation can it be rebuilt from single frames."""
    while isinstance(env, gymnasium.wrappers.TimeLimit):
        env = env.env
    if type(env) is gymnasium.wrappers.FrameStackObservation and env.padding_type == "reset":
        return env.stack_size if isinstance(env.observation_space, gymnasium.spaces.Box) else 1
    return 1


def _facts(model: Model, vocabulary: Vocabulary | None) -> ModelFacts:
    endless = np.flatnonzero((model.ways_to_end() < 0) & model.legal.can_act).tolist()
    name = None if not endless else vocabulary.states[endless[0]] if vocabulary else endless[0]
    return ModelFacts(states=len(model.start), endless_state=name)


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


def _as_json(space: Space, leaves: Any) -> JsonValue:
    match space:
        case Dict():
            return {key: _as_json(space.spaces[key], leaves) for key in sorted(space.spaces)}
        case Tuple():
            return [_as_json(part, leaves) for part in space.spaces]
        case Box() if space.image_shape and space.dtype == "uint8":
            return base64.b64encode(next(leaves)[0].tobytes()).decode()
    value: JsonValue = next(leaves).tolist()[0]
    return value


def _legal_action(spaces: Spaces, mask: Array) -> Array:
    flat = [0] * spaces.action.size
    if spaces.masked and not isinstance(spaces.action, Box):
        flat = [int(flags.argmax()) for flags in np.split(mask, spaces.action.counts.cumsum()[:-1])]
    actions: Array = ActionMapping(spaces.action)(np.array([flat]))
    return actions
