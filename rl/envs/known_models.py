"""Reads the model that Gymnasium's tabular environments expose as `P[state][action]`."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from rl.envs.copies import mask_reader, opened
from rl.envs.model import Model
from rl.envs.registry import Env
from rl.envs.stored_mdp import MDPEnv
from rl.errors import InvalidInputError

_TRIAL_STEPS = 2000
_OUTCOMES = ("next_state", "probability", "reward", "terminal")


def model_of(env: Env) -> Model | None:
    inner: Any = env.unwrapped
    if isinstance(inner, MDPEnv):
        return inner.mdp.model
    spaces: list[Any] = [getattr(env, name, None) for name in ("observation_space", "action_space")]
    if not all(isinstance(space, gymnasium.spaces.Discrete) and not space.start for space in spaces):
        return None
    states, actions = (gymnasium.spaces.flatdim(space) for space in spaces)
    try:
        table = inner.P
        rows = [(s, a, *outcome) for s in range(states) for a in range(actions) for outcome in table[s][a]]
        state, action, probability, next_state, reward, terminal = np.array(rows, float).T
    except (AttributeError, TypeError, ValueError, LookupError):
        return None  # It has no P, or some other thing of that name.
    model = Model.from_rows(
        start=np.full(states, 1 / states),  # Unknown, and unused: the environment itself starts the episodes.
        actions=actions,
        state=state.astype(int),
        action=action.astype(int),
        next_state=next_state.astype(int),
        probability=probability,
        reward=reward,
        terminal=terminal.astype(bool),
    )
    sums_to_one = np.allclose(model.per_pair(model.probability), 1)
    stays_within = 0 <= next_state.min() <= next_state.max() < states
    return model if sums_to_one and stays_within and np.isfinite(reward).all() and model.legal.can_act.all() else None


def is_true_model(model: Model, make: Callable[[], Env]) -> bool:
    """Whether a new copy has this model too, and obeys it. A plan in a false one would be confidently wrong."""
    with opened(make) as env:
        inner: Any = env.unwrapped
        other = model_of(env)
        if not (other and all(np.array_equal(getattr(model, part), getattr(other, part)) for part in _OUTCOMES)):
            raise InvalidInputError(
                "env: each copy of this environment draws its own model, such as a random map, so no one policy "
                "fits them. Fix the model in env_params; for FrozenLake, give desc or map_name."
            )
        # Taxi's P leaves this option out, and a trial would rarely carry a passenger far enough to see it.
        return not getattr(inner, "fickle_passenger", False) and _behaves_as_modelled(env, inner.P)


def _behaves_as_modelled(env: Env, table: Any) -> bool:
    """A wrapper, or hidden state, soon makes a step that the table says cannot happen."""
    random, (state, info) = np.random.default_rng(0), env.reset(seed=0)
    read_mask = mask_reader(env)
    for _ in range(_TRIAL_STEPS):
        mask = read_mask(info)
        legal = range(gymnasium.spaces.flatdim(env.action_space)) if mask is None else np.flatnonzero(mask)
        action = int(legal[random.integers(len(legal))])
        next_state, reward, terminated, truncated, info = env.step(action)
        if not any(chance > 0 and rest == [next_state, reward, terminated] for chance, *rest in table[state][action]):
            return False
        state, info = env.reset() if terminated or truncated else (next_state, info)
    return True
