"""What a user asks for."""

from typing import Annotated, Any, Literal, Union

from pydantic import BeforeValidator, Field, JsonValue, field_validator

from rl.catalog import limits
from rl.catalog.algorithms import ALGORITHMS
from rl.catalog.strict import Strict
from rl.errors import brief, suggestion

Engine = Literal["auto", "eager", "native"]
StepCount = Annotated[int, Field(ge=1, le=limits.MAX_STEPS)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
EnvId = Annotated[str, Field(min_length=1, max_length=200)]
EpisodeSteps = Annotated[int, Field(ge=1, le=limits.MAX_EPISODE_STEPS)]
CopyLimit = Annotated[int, Field(ge=1, lt=2**31)]
QueueName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=100)]
DEFAULT_QUEUE = "default"

# Shown as each algorithm's model, but checked only once the algorithm is known.
_any_params: Any = Union[tuple(algorithm.params for algorithm in ALGORITHMS.values())]  # noqa: UP007
AnyParams = Annotated[dict[str, JsonValue], BeforeValidator(lambda given: given, json_schema_input_type=_any_params)]


class Budget(Strict):
    """When a job ends: at whichever of these comes first."""

    steps: StepCount | None = None
    """Environment steps, or sweeps, to train for. With `max_seconds` and no `steps` there is no step limit."""
    max_seconds: Annotated[float, Field(gt=0, le=limits.MAX_SECONDS)] | None = None
    """Running time over all attempts. Waiting does not count."""
    target_return: float | None = None
    """Stop once a policy averages this return, and does so again on fresh episodes."""


class Spec(Budget):
    """What to train. Only `env` is required."""

    env: EnvId
    """An id from `GET /v1/environments`."""
    env_params: dict[str, JsonValue] = {}
    """Arguments for the environment's constructor."""
    algorithm: Annotated[str, Field(json_schema_extra={"enum": list(ALGORITHMS)})] | None = None
    """By default, the one that suits the environment."""
    params: AnyParams = {}
    """The algorithm's parameters."""
    seed: Seed = 0
    """Decides all that is random."""
    max_episode_steps: EpisodeSteps | None = None
    """Episodes are cut off here. By default the environment's own limit, or 1,000 where it has none."""
    eval_every: StepCount | None = None
    """Steps between checks of the policy. By default a few episodes' worth."""
    eval_backoff: bool | None = None
    """Skip checks while scoring would outweigh learning. By default, unless `eval_every` is given."""
    eval_episodes: Annotated[int, Field(ge=1, le=limits.MAX_EVAL_EPISODES)] | None = None
    """Episodes behind each score. By default 20, or 100 for `value_iteration`."""
    engine: Engine = "auto"
    """`native` compiles the learning steps first, `eager` never does, and `auto` switches once they are compiled."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the networks learn. `auto` is the CPU, which is faster for networks of this size."""
    threads: Annotated[int, Field(ge=1, le=limits.MAX_THREADS)] = 1
    """Compute threads. More than one pays only for wide networks."""
    history: Annotated[int, Field(ge=1, le=limits.MAX_HISTORY)] | None = None
    """How many of the latest observations the policy sees, and `act` then takes. By default 1."""
    init_policy: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """The id of a policy to start from. The algorithm, the history and the networks are then its own."""
    max_env_copies: CopyLimit | None = None
    """How many copies of the environment the job may have at once. Your own is then not tried until the job starts."""
    concurrent_copies: bool | None = None
    """Step the copies at the same time, in threads. By default, only if a step is found to be spent waiting."""
    queue: QueueName = DEFAULT_QUEUE
    """Only workers that were started with this `--queue` take the job."""

    @property
    def given_params(self) -> dict[str, JsonValue]:
        """A null one is absent."""
        return {name: value for name, value in self.params.items() if value is not None}

    @field_validator("algorithm")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in ALGORITHMS:
            raise ValueError(
                f"expected one of {', '.join(ALGORITHMS)}; got {brief(name)}.{suggestion(name, ALGORITHMS)}"
            )
        return name
