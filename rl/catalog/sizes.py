"""Refuses a job that would be too large, before it starts."""

import itertools

from rl.catalog import limits
from rl.catalog.params import LearnerParams, Params, ReplayParams, ValueIterationParams
from rl.catalog.search_params import ExpertIterationParams
from rl.envs.description import Description, ModelFacts
from rl.errors import InvalidInputError
from rl.runtime.spaces import Spaces


def check_sizes(params: Params, env: Description, episode_steps: int, max_copies: int | None) -> None:
    if isinstance(params, LearnerParams):
        _check_networks(params, env.spaces, episode_steps)
        _check("params.env_copies", "copies", params.env_copies, max_copies or params.env_copies)
    if isinstance(params, ExpertIterationParams):
        values = max(params.batch_size, params.parallel_searches) * env.squares * sum(params.policy_hidden)
        _check("params.batch_size", "values in one batch", values, limits.MAX_BATCH_VALUES)
        nodes = params.parallel_searches * params.training_simulations
        _check("params.training_simulations", "moves in its trees", nodes * env.squares, limits.MAX_MOVES_IN_TREES)
    if isinstance(params, ValueIterationParams) and params.gamma == 1 and env.model:
        _check_undiscounted(env.model)


def scoring_width(episodes: int, max_copies: int | None) -> int:
    """How many copies play at once."""
    return min(episodes, limits.MAX_SCORING_COPIES, max_copies or episodes)


def step_bytes(spaces: Spaces) -> int:
    """What one stored step takes: the observation's newest frame, its mask, the action, and a few scalars."""
    observation = sum(leaf.size * leaf.numpy_dtype.itemsize for leaf in spaces.leaves.values())
    return observation // spaces.stacked_frames + spaces.mask_size + 8 * spaces.action.size + 16


def _check(field: str, what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise InvalidInputError(f"{field}: this needs {amount:,} {what}, and the limit is {limit:,}.")


def _check_networks(params: LearnerParams, spaces: Spaces, episode_steps: int) -> None:
    features, outputs = spaces.features, spaces.action.outputs
    _check("env", "network inputs for its observations", features, limits.MAX_OBSERVATION_FEATURES)
    widest = max(features, outputs)
    for name, hidden in params:
        if name.endswith("_hidden"):
            weights = sum(a * b for a, b in itertools.pairwise([features, *hidden, outputs]))
            _check(f"params.{name}", "weights in one network", weights, limits.MAX_NETWORK_WEIGHTS)
            widest = max([widest, *hidden])
    batch = stored = "params.rollout_steps" if hasattr(params, "rollout_steps") else "params.env_copies"
    if isinstance(params, ReplayParams):
        batch, stored = "params.batch_size", "params.buffer_size"
    _check(batch, "values in one batch", params.largest_batch(episode_steps) * widest, limits.MAX_BATCH_VALUES)
    size = params.stored_rows(episode_steps) * params.env_copies * step_bytes(spaces)
    _check(stored, "bytes of experience", size, limits.MAX_EXPERIENCE_BYTES)


def _check_undiscounted(model: ModelFacts) -> None:
    if model.endless_state is not None:
        raise InvalidInputError(
            f"params.gamma: with a discount of 1 every state needs a way to end, and state {model.endless_state!r} "
            "has none. Use a gamma below 1."
        )
    _check("params.gamma", "states solved without a discount", model.states, limits.MAX_UNDISCOUNTED_STATES)
