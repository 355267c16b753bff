"""From what a user asked for to what will run: every default filled in, and every size checked."""

import itertools

from pydantic import ValidationError

from rl.catalog import limits
from rl.catalog.algorithms import ALGORITHMS, Algorithm, fitting
from rl.catalog.params import Params, ReplayParams
from rl.catalog.spec import Spec
from rl.errors import InvalidInputError, explain
from rl.runtime.spaces import Spaces

DEFAULT_EPISODE_STEPS = 1000
_DEFAULT_REPLAY_BYTES = 2**29


class Plan(Spec):
    """A spec with nothing left to decide."""

    algorithm: str
    max_episode_steps: int
    eval_every: int

    def typed_params(self) -> Params:
        return ALGORITHMS[self.algorithm].params.model_validate(self.params)

    def architecture(self, spaces: Spaces) -> str:
        """All that a trace of this plan's agent can depend on, apart from the code."""
        return f"{self.algorithm} {self.typed_params().structure()} {spaces.model_dump_json()}"


def make_plan(spec: Spec, spaces: Spaces, own_episode_steps: int | None) -> Plan:
    """Fill in the defaults. They depend on the environment's spaces and time limit, never on its id."""
    algorithm = _choose_algorithm(spec, spaces)
    params = _fill_params(spec, algorithm, spaces)
    _check_sizes(params, spaces)
    episode_steps = spec.max_episode_steps or own_episode_steps or DEFAULT_EPISODE_STEPS
    default_steps = algorithm.steps * (1 if spec.target_return is None else 10)
    steps = spec.steps or (None if spec.max_seconds else default_steps)
    filled = {
        "algorithm": algorithm.name,
        "params": params.model_dump(),
        "steps": steps,
        "max_episode_steps": episode_steps,
        "eval_every": spec.eval_every or algorithm.episodes_between_checks * min(max(episode_steps, 200), 2500),
        "device": "cpu" if spec.device == "auto" else spec.device,
    }
    return Plan.model_validate(spec.model_dump(include=set(Spec.model_fields)) | filled)


def _choose_algorithm(spec: Spec, spaces: Spaces) -> Algorithm:
    names = fitting(spaces)
    algorithm = ALGORITHMS[spec.algorithm or names[0]]
    if algorithm.name not in names:
        raise InvalidInputError(
            f"algorithm: {algorithm.name} needs {algorithm.needs}, which the {spaces.action.type} action space "
            f"of {spec.env} does not offer. These fit: {', '.join(names)}."
        )
    return algorithm


def _fill_params(spec: Spec, algorithm: Algorithm, spaces: Spaces) -> Params:
    try:
        params = algorithm.params.model_validate(spec.params)
    except ValidationError as error:
        raise InvalidInputError(f"{explain(error.errors(), 'params')} The algorithm is {algorithm.name}.") from None
    if isinstance(params, ReplayParams) and "buffer_size" not in params.model_fields_set:
        room = _DEFAULT_REPLAY_BYTES // _step_bytes(spaces)
        return params.model_copy(update={"buffer_size": min(params.buffer_size, room)})
    return params


def _step_bytes(spaces: Spaces) -> int:
    """What one stored step takes: the observation, its mask, the action, and a few scalars."""
    observation = sum(leaf.size * leaf.numpy_dtype.itemsize for leaf in spaces.leaves.values())
    return observation + spaces.mask_size + 8 * spaces.action.size + 16


def _check_sizes(params: Params, spaces: Spaces) -> None:
    def check(field: str, what: str, amount: int, limit: int) -> None:
        if amount > limit:
            raise InvalidInputError(f"{field}: this needs {amount:,} {what}, and the limit is {limit:,}.")

    features, outputs = spaces.features, spaces.action.outputs
    widest = max(features, outputs)
    for name, hidden in params:
        if name.endswith("_hidden"):
            weights = sum(a * b for a, b in itertools.pairwise([features, *hidden, outputs]))
            check(f"params.{name}", "weights in one network", weights, limits.MAX_NETWORK_WEIGHTS)
            widest = max([widest, *hidden])
    replays = isinstance(params, ReplayParams)
    batch, stored = ("params.batch_size", "params.buffer_size") if replays else ("params.rollout_steps",) * 2
    check(batch, "values in one batch", params.largest_batch * widest, limits.MAX_BATCH_VALUES)
    check(stored, "bytes of experience", params.stored_steps * _step_bytes(spaces), limits.MAX_EXPERIENCE_BYTES)
