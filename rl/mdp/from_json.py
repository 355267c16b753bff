"""An MDP as a JSON document."""

from typing import Annotated, Any, Literal, NotRequired

import numpy as np
from pydantic import ConfigDict, Field, GetPydanticSchema, ValidationError, with_config
from pydantic_core import core_schema
from typing_extensions import TypedDict

from rl.catalog.strict import Strict
from rl.errors import InvalidInputError, explain
from rl.mdp.table import Table

EnvId = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=100)]


def _name_schema(*_: Any) -> core_schema.CoreSchema:
    choices: list[Any] = [core_schema.str_schema(), core_schema.int_schema(gt=-(2**53), lt=2**53)]
    message = "expected a string or an integer"
    return core_schema.union_schema(choices, custom_error_type="name", custom_error_message=message)


_Name = Annotated[str | int, GetPydanticSchema(_name_schema)]


# Not a model, since millions of those would take a minute and gigabytes.
@with_config(ConfigDict(strict=True, extra="forbid"))
class Transition(TypedDict):
    state: _Name
    action: _Name
    next_state: _Name
    probability: float
    reward: float
    terminal: NotRequired[bool | None]


class MDPDocument(Strict):
    """A finite Markov decision process. A state offers the actions that it has rows for."""

    id: EnvId
    """Works as a job's `env`."""
    kind: Literal["mdp"] = "mdp"
    start: dict[str, Annotated[float, Field(ge=0, le=1)]] | None = None
    """The chance of starting in each state. By default, the same for all."""
    transitions: Annotated[list[Transition], Field(fail_fast=True)]


def read_json(parsed: Any) -> tuple[str, Table]:
    """The MDP's id, and its table."""
    try:
        document = MDPDocument.model_validate(parsed)
    except ValidationError as error:
        raise InvalidInputError(explain(error.errors(), known=Transition.__annotations__)) from None
    rows = document.transitions
    return document.id, Table(
        state=[row["state"] for row in rows],
        action=[row["action"] for row in rows],
        next_state=[row["next_state"] for row in rows],
        probability=np.array([row["probability"] for row in rows], float),
        reward=np.array([row["reward"] for row in rows], float),
        terminal=np.array([row.get("terminal") for row in rows], bool),
        where=lambda row: f"transitions[{row}]",
        start=document.start,
    )
