"""What runs in the API's child processes: an environment's own code, and the reading of large uploads."""

import os
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import gymnasium

from rl import Files
from rl.envs import registry
from rl.envs.description import Description, describe
from rl.envs.source import EnvSource
from rl.errors import EnvironmentFaultError, RLError, cause
from rl.mdp.from_csv import read_csv
from rl.mdp.from_json import read_json
from rl.mdp.table import build


def answer(connection: Connection, question: str, *arguments: Any) -> None:
    try:
        connection.send(_QUESTIONS[question](*arguments))
    except RLError as error:
        connection.send(error)
    except Exception as error:
        traceback.print_exc()
        connection.send(EnvironmentFaultError(f"The environment could not be tried ({cause(error)})."))


def _list_ids(modules: Sequence[str]) -> list[str]:
    registry.import_modules(modules)
    return list(gymnasium.registry)


def _read_mdp(upload: Path, csv_id: str | None, encoding: str) -> tuple[str, Files, Description]:
    os.nice(10)  # Requests for actions come first.
    env_id, table = (csv_id, read_csv(upload.read_bytes(), encoding)) if csv_id else read_json(upload.read_bytes())
    files = build(table).to_files()
    return env_id, files, describe(EnvSource(env_id, stored=files))


_QUESTIONS: dict[str, Callable[..., Any]] = {"describe": describe, "list_ids": _list_ids, "read_mdp": _read_mdp}
