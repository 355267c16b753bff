"""From what a user asked for to what will run: every default filled in, and every size checked."""

import contextlib
from typing import Any

from pydantic import ValidationError

from rl.catalog.algorithms import ALGORITHMS, Algorithm, by_preference
from rl.catalog.defaults import default_eval_episodes, default_eval_every, default_params
from rl.catalog.params import LearnerParams, Params
from rl.catalog.search_params import SearchParams
from rl.catalog.sizes import check_sizes, scoring_width
from rl.catalog.spec import Spec
from rl.envs.description import Description
from rl.errors import InvalidInputError, explain
from rl.runtime.spaces import Spaces


class Plan(Spec):
    """A spec with nothing left to decide."""

    algorithm: str
    max_episode_steps: int
    eval_every: int
    eval_backoff: bool
    eval_episodes: int
    history: int
    concurrent_copies: bool

    @property
    def borrowed_copies(self) -> int:
        """If too few are allowed for scoring to have its own, it borrows all those that learn."""
        return _borrowed_copies(self.typed_params(), self.eval_episodes, self.max_env_copies)

    def typed_params(self) -> Params:
        return ALGORITHMS[self.algorithm].params.model_validate(self.params)

    def architecture(self, spaces: Spaces) -> str:
        """All that a trace of this plan's agent can depend on, apart from the code."""
        params = self.typed_params()
        rows = params.stored_rows(self.max_episode_steps) if isinstance(params, LearnerParams) else None
        return f"{self.algorithm} {params.structure()} {rows} {spaces.model_dump_json()}"


def make_plan(spec: Spec, env: Description) -> Plan:
    env = env.with_history(spec.history or 1)
    algorithm = ALGORITHMS[spec.algorithm] if spec.algorithm else by_preference(env)[0]
    episode_steps = spec.max_episode_steps or env.max_episode_steps
    params = read_params(spec, algorithm, default_params(algorithm.params, spec, env, episode_steps))
    if not (algorithm.fits(env) or (getattr(params, "expert", None) and not env.spaces.are_documents)):
        raise InvalidInputError(
            f"algorithm: {algorithm.name} needs {algorithm.needs}, which {spec.env} does not offer. "
            f"These fit: {', '.join(usable_algorithms(env))}."
        )
    check_sizes(params, env, episode_steps, spec.max_env_copies)
    unused = params.unused_in(env) if isinstance(params, SearchParams) else set()
    if given := sorted(unused & spec.given_params.keys()):
        raise InvalidInputError(f"params.{given[0]}: {algorithm.name} has no use for this in {spec.env}.")
    default_steps = algorithm.steps * (1 if spec.target_return is None else 10)
    eval_episodes = spec.eval_episodes or default_eval_episodes(algorithm, spec, env)
    shares_copies = bool(_borrowed_copies(params, eval_episodes, spec.max_env_copies))
    eval_every = default_eval_every(algorithm, params, env, episode_steps, eval_episodes, shares_copies=shares_copies)
    filled = {
        "algorithm": algorithm.name,
        "params": params.model_dump(exclude=unused),
        "steps": spec.steps or (None if spec.max_seconds else default_steps),
        "max_episode_steps": episode_steps,
        "eval_every": spec.eval_every or eval_every,
        "eval_backoff": spec.eval_every is None if spec.eval_backoff is None else spec.eval_backoff,
        "eval_episodes": eval_episodes,
        "history": env.spaces.history,
        "concurrent_copies": env.steps_concurrently(spec.concurrent_copies),
        "device": "cpu" if spec.device == "auto" else spec.device,
    }
    return Plan.model_validate(spec.model_dump(include=set(Spec.model_fields)) | filled)


def usable_algorithms(env: Description) -> list[str]:
    """Those that fit, and whose defaults stay within the limits. The first is the default."""
    names = []
    for algorithm in by_preference(env):
        with contextlib.suppress(InvalidInputError):
            names.append(make_plan(Spec(env="any", algorithm=algorithm.name), env).algorithm)
    return names


def read_params(spec: Spec, algorithm: Algorithm, defaults: dict[str, Any]) -> Params:
    try:
        return algorithm.params.model_validate(defaults | spec.given_params)
    except ValidationError as error:
        raise InvalidInputError(f"{explain(error.errors(), 'params')} The algorithm is {algorithm.name}.") from None


def _borrowed_copies(params: Params, eval_episodes: int, allowed: int | None) -> int:
    if not (allowed and isinstance(params, LearnerParams)):
        return 0
    return params.env_copies * (allowed < params.env_copies + scoring_width(eval_episodes, None))
