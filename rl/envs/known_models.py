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
    inner = env.unwrapped
    if isinstance(inner, MDPEnv):
        return inner.mdp.model
    table, spaces = getattr(inner, "P", None), (env.observation_space, env.action_space)
    if table is None or not all(isinstance(space, gymnasium.spaces.Discrete) and not space.start for space in spaces):
        return None
    states, actions = (gymnasium.spaces.flatdim(space) for space in spaces)
    try:
        rows = [(s, a, *outcome) for s in range(states) for a in range(actions) for outcome in table[s][a]]
        state, action, probability, next_state, reward, terminal = np.array(rows, float).T
    except (TypeError, ValueError, LookupError):
        return None  # Some other thing that happens to be called P.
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
    is_sound = np.allclose(model.per_pair(model.probability), 1) and np.isfinite(reward).all()
    return (
        model if is_sound and model.legal.can_act.all() and 0 <= next_state.min() <= next_state.max() < states else None
    )


def true_model(make: Callable[[], Env]) -> Model | None:
    """The model, if it is the whole truth. Planning in one that is not would give a wrong answer with confidence."""
    with opened(make) as twin:  # One at a time, for a simulator that allows no more.
        other = None if isinstance(twin.unwrapped, MDPEnv) else model_of(twin)
    with opened(make) as env:
        inner: Any = env.unwrapped
        model = model_of(env)
        if model is None or isinstance(inner, MDPEnv):
            return model
        if not (other and all(np.array_equal(getattr(model, part), getattr(other, part)) for part in _OUTCOMES)):
            raise InvalidInputError(
                "env: each copy of this environment draws its own model, such as a random map, so no one policy "
                "fits them. Fix the model in env_params; for FrozenLake, give desc or map_name."
            )
        # Taxi's P leaves this option out, and a trial would rarely carry a passenger far enough to see it.
        is_fickle = getattr(inner, "fickle_passenger", False)
        return model if not is_fickle and _behaves_as_modelled(env, inner.P) else None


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
