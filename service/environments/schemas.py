from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, JsonValue

from rl.catalog.algorithms import Algorithm
from rl.catalog.plan import usable_algorithms
from rl.envs.description import Description
from rl.mdp.from_json import EnvId, MDPDocument
from rl.runtime.manifest import Manifest
from rl.runtime.spaces import Space
from service import limits
from service.bodies import documented_body
from service.environments.uploads import ProblemsDocument, SourceDocument
from service.paging import Paging
from service.queries import QueryModel


class AlgorithmView(BaseModel, use_attribute_docstrings=True):
    name: str
    summary: str
    needs: str
    params_schema: dict[str, Any]
    """The JSON Schema of a job's `params`."""

    @classmethod
    def of(cls, algorithm: Algorithm) -> Self:
        schema = algorithm.params.model_json_schema()
        return cls(name=algorithm.name, summary=algorithm.summary, needs=algorithm.needs, params_schema=schema)


class Interface(BaseModel, use_attribute_docstrings=True):
    """What goes in and what comes out, for an environment and for a policy trained on it."""

    observation_space: Space
    action_space: Space
    uses_action_masks: bool
    history: int
    """Above 1, an `observation` is a list of up to this many, oldest first."""
    example_request: dict[str, JsonValue]
    """A body for `act`."""
    can_render: bool
    """Whether its episodes can be shown as video."""


def interface_of(description: Description, *, needs_masks: bool) -> dict[str, Any]:
    return {
        "observation_space": description.spaces.observation,
        "action_space": description.spaces.action,
        "history": description.spaces.history,
        "uses_action_masks": needs_masks,
        "example_request": description.example_request,
        "can_render": description.can_render,
    }


class EnvironmentView(Interface):
    id: str
    example_observation: JsonValue
    max_episode_steps: int
    algorithms: list[str]
    """Those that fit. The first is the default."""

    @classmethod
    def of(cls, env_id: str, description: Description) -> Self:
        return cls(
            id=env_id,
            example_observation=description.example_request["observation"],
            max_episode_steps=description.max_episode_steps,
            algorithms=usable_algorithms(description),
            **interface_of(description, needs_masks=Manifest(spaces=description.spaces).needs_masks),
        )


class Upload(QueryModel):
    id: EnvId | None = None
    """For a CSV file."""


def _upload_body() -> dict[str, Any]:
    columns = ["state", "action", "next_state", "probability", "reward"]
    rows: list[list[Any]] = [
        ["ok", "run", "ok", 0.7, 10],
        ["ok", "run", "worn", 0.3, 10],
        ["worn", "run", "worn", 1, 4],
        ["worn", "repair", "ok", 1, -5],
    ]
    document = {
        "id": "machine-repair",
        "kind": "mdp",
        "transitions": [dict(zip(columns, row, strict=True)) for row in rows],
    }
    table = "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows])
    body = documented_body(MDPDocument, document)
    kinds = [documented_body(kind, {}) for kind in (MDPDocument, ProblemsDocument, SourceDocument)]
    body["content"]["application/json"]["schema"] = {
        "anyOf": [kind["content"]["application/json"]["schema"] for kind in kinds]
    }
    body["content"]["text/csv"] = {"schema": {"type": "string"}, "example": table}
    return body


UPLOAD_BODY = _upload_body()


class EnvironmentPaging(Paging):
    limit: Annotated[int, Field(ge=1, le=limits.MAX_PAGE_SIZE)] = 50
    cursor: str | None = None
    """The `next` of the page before."""
