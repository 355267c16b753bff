"""Tries an environment, and says what it is like."""

import base64
import functools
from collections.abc import Callable, Iterator
from typing import Self

import numpy as np
from pydantic import BaseModel, JsonValue

from rl.envs import registry
from rl.envs.conversion import spaces_and_info
from rl.envs.copies import Copies, opened
from rl.envs.known_models import is_true_model, model_of
from rl.envs.model import Model
from rl.envs.pace import Pace, pace_of
from rl.envs.source import EnvSource
from rl.envs.stored_mdp import MDPEnv
from rl.errors import InvalidInputError
from rl.logic.env import ResolutionEnv
from rl.runtime.actions import ActionMapping
from rl.runtime.manifest import Manifest
from rl.runtime.spaces import Array, Box, Dict, Name, Space, Spaces, Tuple
from rl.runtime.vocabulary import Vocabulary

DEFAULT_EPISODE_STEPS = 1000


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
        vocabulary, model = vocabulary_of(env), model_of(env)  # Before any reset, as an agent reads the model.
        spaces, info = spaces_and_info(env, vocabulary)
        has_expert = "expert_action" in info
        copies = Copies(lambda: env, spaces, 1)
        copies.reset(0, seed=0)
        copies.check()
        example = _example_request(env, spaces, copies.inputs)
        # Those with documents are built in, and only a search knows a legal action.
        pace = "quick" if spaces.are_documents else pace_of(_legal_steps(copies, spaces))
        copies.check()
        episode_steps = episode_limit(env)
    # A stored MDP's environment simulates its model, so that needs no trial.
    facts = _facts(model, vocabulary) if model and (vocabulary or is_true_model(model, make)) else None
    return Description(
        spaces=spaces,
        max_episode_steps=episode_steps,
        example_request=example,
        has_expert=has_expert,
        pace=pace,
        squares=getattr(env.unwrapped, "squares", 1) if spaces.are_documents else 1,
        can_render="rgb_array" in env.metadata.get("render_modes", ()),
        is_costly=spaces.are_documents and env.get_wrapper_attr("is_costly"),
        model=facts,
    )


def episode_limit(env: registry.Env) -> int:
    return (env.spec and env.spec.max_episode_steps) or DEFAULT_EPISODE_STEPS


def vocabulary_of(env: registry.Env) -> Vocabulary | None:
    return env.unwrapped.mdp.vocabulary if isinstance(env.unwrapped, MDPEnv) else None


def spaces_of(env: registry.Env) -> Spaces:
    return spaces_and_info(env, vocabulary_of(env))[0]


def _facts(model: Model, vocabulary: Vocabulary | None) -> ModelFacts:
    endless = np.flatnonzero((model.ways_to_end() < 0) & model.legal.can_act).tolist()
    name = None if not endless else vocabulary.states[endless[0]] if vocabulary else endless[0]
    return ModelFacts(states=len(model.start), endless_state=name)


def _example_request(env: registry.Env, spaces: Spaces, inputs: list[Array]) -> dict[str, JsonValue]:
    if vocabulary := vocabulary_of(env):
        return {"observation": vocabulary.states[inputs[0][0]]}
    if isinstance(env.unwrapped, ResolutionEnv):
        return {"observation": dict(env.unwrapped.example)}
    example = {"observation": _as_json(spaces.observation, iter(inputs))}
    return example | {"action_mask": inputs[-1][0].astype(int).tolist()} if spaces.masked else example


def _as_json(space: Space, leaves: Iterator[Array]) -> JsonValue:
    match space:
        case Dict():
            return {key: _as_json(space.spaces[key], leaves) for key in sorted(space.spaces)}
        case Tuple():
            return [_as_json(part, leaves) for part in space.spaces]
        case Box() if space.image_shape and space.dtype == "uint8":
            return base64.b64encode(next(leaves)[0].tobytes()).decode()
    value: JsonValue = next(leaves).tolist()[0]
    return value


def _legal_steps(copies: Copies, spaces: Spaces) -> Iterator[Callable[[], object]]:
    while True:
        if not copies.is_running(0):
            copies.reset(0)
        yield functools.partial(copies.step, 0, copies.split(_legal_action(spaces, copies.inputs[-1][0]))[0])
        copies.check()


def _legal_action(spaces: Spaces, mask: Array) -> Array:
    flat = [0] * spaces.action.size
    if spaces.masked and not isinstance(spaces.action, Box):
        flat = [int(flags.argmax()) for flags in np.split(mask, spaces.action.counts.cumsum()[:-1])]
    actions: Array = ActionMapping(spaces.action)(np.array([flat]))
    return actions
