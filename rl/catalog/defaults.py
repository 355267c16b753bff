"""The defaults that depend on what an environment is like. None depends on its id."""

from typing import Any

from rl.catalog import limits
from rl.catalog.algorithms import Algorithm
from rl.catalog.continuous_params import SACParams, StochasticParams
from rl.catalog.params import LearnerParams, Params, ReplayParams
from rl.catalog.search_params import ExpertIterationParams, SearchParams
from rl.catalog.sizes import scoring_width, step_bytes
from rl.catalog.spec import Spec
from rl.envs.description import Description
from rl.logic.env import is_proving

_REPLAY_BYTES = 2**29
_CONCURRENT_COPIES = 16
_FEWEST_EPISODES = 5
_SHORTEST_WARMUP, _LONGEST_WARMUP = 500, 8000


def default_params(kind: type[Params], spec: Spec, env: Description, episode_steps: int) -> dict[str, Any]:
    """Those that differ from the class's own."""
    if issubclass(kind, SearchParams):
        return kind.for_env(env)
    changed = kind.defaults_for(env.spaces, episode_steps)
    usual, are_concurrent = kind.model_validate(changed), env.steps_concurrently(spec.concurrent_copies)
    if isinstance(usual, LearnerParams):
        copies = max(usual.env_copies, _CONCURRENT_COPIES) if are_concurrent else usual.env_copies
        changed["env_copies"] = min(copies, spec.max_env_copies or copies)
    if isinstance(usual, ReplayParams):
        changed["buffer_size"] = max(min(usual.buffer_size, _REPLAY_BYTES // step_bytes(env.spaces)), 100)
        if env.pace != "quick" and not env.spaces.has_images:
            # Steps are dear, so more is learned from each. Copies that wait together make them cheaper again.
            are_many = are_concurrent and changed["env_copies"] >= _CONCURRENT_COPIES / 2
            changed |= usual.with_updates(0.5 if are_many else 1.0)
    if isinstance(usual, StochasticParams) and usual.roaming and env.pace == "quick" and not spec.init_policy:
        # Learning soon calms the policy, so each copy first roams for two episodes in search of rare rewards.
        changed["warmup_steps"] = max(usual.warmup_steps, min(2 * usual.env_copies * episode_steps, _LONGEST_WARMUP))
    if spec.steps and "warmup_steps" in changed:  # A short job must still learn.
        changed["warmup_steps"] = min(changed["warmup_steps"], max(spec.steps // 5, _SHORTEST_WARMUP))
    if spec.init_policy:  # It has been through these schedules.
        changed |= dict.fromkeys({"exploration_steps", "gamma_steps"} & kind.model_fields.keys(), 0)
    elif "gamma" in spec.given_params:
        changed.pop("gamma_steps", None)
    elif isinstance(usual, SACParams) and "gamma_steps" not in spec.given_params:
        changed |= usual.with_growing_horizon(episode_steps)
    return changed


def default_eval_episodes(algorithm: Algorithm, spec: Spec, env: Description) -> int:
    usual = algorithm.eval_episodes
    if env.pace == "quick":
        return usual // 5 if env.is_costly else usual
    at_once = scoring_width(usual, spec.max_env_copies) if env.steps_concurrently(spec.concurrent_copies) else 1
    return max(at_once, _FEWEST_EPISODES)


def default_eval_every(
    algorithm: Algorithm,
    params: Params,
    env: Description,
    episode_steps: int,
    eval_episodes: int,
    *,
    shares_copies: bool,
) -> int:
    if isinstance(params, ExpertIterationParams) and is_proving(env.spaces):
        return 50 * params.proof_steps  # Its episodes are whole searches.
    if not (episodes := algorithm.episodes_between_checks):
        return limits.MAX_STEPS
    if env.pace != "quick":  # Scoring must not outweigh learning.
        episodes = max(episodes, 4 * eval_episodes)
    if shares_copies and isinstance(params, LearnerParams):  # Nor cut short every episode of a copy that it borrows.
        episodes = max(episodes, 4 * params.env_copies)
    return episodes * min(max(episode_steps, 200), 10_000)
