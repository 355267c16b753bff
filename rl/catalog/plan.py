"""From what a user asked for to what will run: every default filled in, and every size checked."""

import contextlib
import itertools

from pydantic import ValidationError

from rl.catalog import limits
from rl.catalog.algorithms import ALGORITHMS, Algorithm, by_preference
from rl.catalog.params import LearnerParams, Params, ReplayParams, ValueIterationParams
from rl.catalog.search_params import ExpertIterationParams, SearchParams
from rl.catalog.spec import Spec
from rl.envs.description import Description, ModelFacts
from rl.errors import InvalidInputError, explain
from rl.logic.env import is_proving
from rl.runtime.spaces import Spaces

_DEFAULT_REPLAY_BYTES = 2**29


class Plan(Spec):
    """A spec with nothing left to decide."""

    algorithm: str
    max_episode_steps: int
    eval_every: int
    eval_episodes: int

    def typed_params(self) -> Params:
        return ALGORITHMS[self.algorithm].params.model_validate(self.params)

    @property
    def expert_id(self) -> str | None:
        """The policy that this job imitates, if any."""
        return getattr(self.typed_params(), "expert", None)

    def architecture(self, spaces: Spaces) -> str:
        """All that a trace of this plan's agent can depend on, apart from the code."""
        params = self.typed_params()
        rows = params.stored_rows(self.max_episode_steps) if isinstance(params, LearnerParams) else None
        return f"{self.algorithm} {params.structure()} {rows} {spaces.model_dump_json()}"


def make_plan(spec: Spec, env: Description) -> Plan:
    """Fill in the defaults. They depend on what the environment is like, never on its id."""
    algorithm = ALGORITHMS[spec.algorithm] if spec.algorithm else by_preference(env)[0]
    episode_steps = spec.max_episode_steps or env.max_episode_steps
    params = _fill_params(spec, algorithm, env, episode_steps)
    if not (algorithm.fits(env) or (getattr(params, "expert", None) and not env.spaces.are_documents)):
        raise InvalidInputError(
            f"algorithm: {algorithm.name} needs {algorithm.needs}, which {spec.env} does not offer. "
            f"These fit: {', '.join(usable_algorithms(env))}."
        )
    if isinstance(params, LearnerParams):
        _check_sizes(params, env.spaces, episode_steps)
    if isinstance(params, ExpertIterationParams) and not is_proving(env.spaces):
        values = max(params.batch_size, params.parallel_searches) * limits.MAX_BOARD_SIDE**2 * sum(params.policy_hidden)
        _check("params.batch_size", "values in one batch", values, limits.MAX_BATCH_VALUES)
    if isinstance(params, ValueIterationParams) and params.gamma == 1 and env.model:
        _check_undiscounted(env.model)
    default_steps = algorithm.steps * (1 if spec.target_return is None else 10)
    episodes = algorithm.episodes_between_checks
    eval_every = episodes * min(max(episode_steps, 200), 10_000) if episodes else limits.MAX_STEPS
    if isinstance(params, ExpertIterationParams) and is_proving(env.spaces):
        eval_every = 50 * params.proof_steps  # Its episodes are whole searches.
    unused = params.unused_in(env) if isinstance(params, SearchParams) else set()
    if given := sorted(name for name in unused if spec.params.get(name) is not None):
        raise InvalidInputError(f"params.{given[0]}: {algorithm.name} has no use for this in {spec.env}.")
    filled = {
        "algorithm": algorithm.name,
        "params": params.model_dump(exclude=unused),
        "steps": spec.steps or (None if spec.max_seconds else default_steps),
        "max_episode_steps": episode_steps,
        "eval_every": spec.eval_every or eval_every,
        "eval_episodes": spec.eval_episodes or algorithm.eval_episodes // (5 if env.is_costly else 1),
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


def _fill_params(spec: Spec, algorithm: Algorithm, env: Description, episode_steps: int) -> Params:
    spaces = env.spaces
    defaults = algorithm.params.defaults_for(spaces, episode_steps)
    if issubclass(algorithm.params, ReplayParams):
        defaults["buffer_size"] = max(
            min(algorithm.params().buffer_size, _DEFAULT_REPLAY_BYTES // _step_bytes(spaces)), 100
        )
    if issubclass(algorithm.params, SearchParams):
        defaults = algorithm.params.for_env(env)
    given = {name: value for name, value in spec.params.items() if value is not None}
    try:
        return algorithm.params.model_validate(defaults | given)
    except ValidationError as error:
        raise InvalidInputError(f"{explain(error.errors(), 'params')} The algorithm is {algorithm.name}.") from None


def _step_bytes(spaces: Spaces) -> int:
    """What one stored step takes: the observation's newest frame, its mask, the action, and a few scalars."""
    observation = sum(leaf.size * leaf.numpy_dtype.itemsize for leaf in spaces.leaves.values())
    return observation // spaces.stacked_frames + spaces.mask_size + 8 * spaces.action.size + 16


def _check(field: str, what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise InvalidInputError(f"{field}: this needs {amount:,} {what}, and the limit is {limit:,}.")


def _check_sizes(params: LearnerParams, spaces: Spaces, episode_steps: int) -> None:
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
    size = params.stored_rows(episode_steps) * params.env_copies * _step_bytes(spaces)
    _check(stored, "bytes of experience", size, limits.MAX_EXPERIENCE_BYTES)


def _check_undiscounted(model: ModelFacts) -> None:
    if model.endless_state is not None:
        raise InvalidInputError(
            f"params.gamma: with a discount of 1 every state needs a way to end, and state {model.endless_state!r} "
            "has none. Use a gamma below 1."
        )
    _check("params.gamma", "states solved without a discount", model.states, limits.MAX_UNDISCOUNTED_STATES)
