from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from rl.catalog.limits import MAX_SIMULATIONS, MAX_STEPS
from rl.catalog.spec import Seed
from rl.catalog.strict import Strict
from rl.errors import InvalidInputError, explain
from service import limits

Batch = Annotated[list[Any], Field(min_length=1, max_length=limits.MAX_OBSERVATIONS_PER_REQUEST)]


class ActOptions(Strict):
    deterministic: bool | None = None
    """False samples from the policy's distribution. By default, the mode that it was scored in."""
    seed: Seed | None = None
    """Makes sampling repeatable."""
    details: bool | None = None
    """Add what the policy has of `probabilities`, `mean`, `std`, `value`, `q_values` and `visits`."""
    simulations: Annotated[int, Field(ge=0, le=MAX_SIMULATIONS)] | None = None
    """For a policy that searches a tree. 0 asks its network alone. By default, as many as it was scored with."""
    temperature: Annotated[float, Field(ge=0, le=100)] | None = None
    """For a policy that searches a tree. 0, the default, makes the best move, and more makes others likelier."""
    max_steps: Annotated[int, Field(ge=1, le=MAX_STEPS)] | None = None
    """For a prover: how many clauses it may select."""
    max_seconds: Annotated[float, Field(gt=0, le=limits.MAX_SEARCH_SECONDS)] | None = None
    """For all of a request's searches, which then answer with what they have. By default 10."""

    def is_deterministic(self, defaults: "ActOptions", as_scored: bool) -> bool:
        """As these options say, or else a deployment's defaults, or else the policy."""
        for options in (self, defaults):
            if options.deterministic is not None:
                return options.deterministic
            if options.temperature:
                return False
        return as_scored


class RoutedOptions(ActOptions):
    routing_key: Annotated[str, Field(max_length=1000)] | None = None
    """Requests with one key stay on one side of a canary."""

    @classmethod
    def read(cls, given: Any, under: str = "") -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InvalidInputError(explain(error.errors(), under)) from None


class ActRequest(RoutedOptions):
    """Either `observation` or `observations`."""

    observation: Any = None
    """What the environment emits, as JSON. A uint8 image may also be its bytes in base64."""
    observations: Batch | None = None
    action_mask: list[Any] | None = None
    """True or 1 for each legal action. Required if the policy was trained with masks."""
    action_masks: Batch | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.observation is None) == (self.observations is None):
            got = "neither" if self.observation is None else "both"
            raise ValueError(f"expected either observation or observations; got {got}.")
        if (self.action_masks if self.observations is None else self.action_mask) is not None:
            raise ValueError("action_mask goes with observation, and action_masks with observations.")
        return self


class Action(BaseModel, use_attribute_docstrings=True):
    action: Any
    """Exactly what `env.step` takes."""
    policy_id: str
    """The policy that gave it."""
    details: dict[str, Any] | None = None


class Actions(BaseModel, use_attribute_docstrings=True):
    actions: list[Any]
    policy_id: str
    details: list[dict[str, Any]] | None = None
    """One for each observation."""
