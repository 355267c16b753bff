"""What runs in the API's child processes: an environment's own code."""

import traceback
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

import gymnasium

from rl.envs import description, registry
from rl.errors import EnvironmentFaultError, RLError, cause


def describe(connection: Connection, env_id: str, params: dict[str, Any], modules: Sequence[str]) -> None:
    try:
        connection.send(description.describe(env_id, params, modules))
    except RLError as error:
        connection.send(error)
    except Exception as error:
        traceback.print_exc()
        connection.send(EnvironmentFaultError(f"The environment could not be tried ({cause(error)})."))


def list_ids(connection: Connection, modules: Sequence[str]) -> None:
    registry.import_modules(modules)
    connection.send(list(gymnasium.registry))
