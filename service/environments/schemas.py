from typing import Any, Self

from pydantic import BaseModel, JsonValue

from rl.catalog.algorithms import Algorithm, fitting
from rl.catalog.plan import DEFAULT_EPISODE_STEPS
from rl.envs.description import Description
from rl.runtime.spaces import Space
from service.paging import Paging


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
    example_request: dict[str, JsonValue]
    """A body for `act`."""


def interface_of(description: Description) -> dict[str, Any]:
    return {
        "observation_space": description.spaces.observation,
        "action_space": description.spaces.action,
        "uses_action_masks": description.spaces.masked,
        "example_request": description.example_request,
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
            max_episode_steps=description.max_episode_steps or DEFAULT_EPISODE_STEPS,
            algorithms=fitting(description.spaces),
            **interface_of(description),
        )


class EnvironmentPaging(Paging):
    cursor: str | None = None
    """The `next` of the page before."""
