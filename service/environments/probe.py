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
from service.environments import uploads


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


def _read_upload(upload: Path, csv_id: str | None, encoding: str) -> tuple[str, str, Files, Description | None]:
    os.nice(10)  # Requests for actions come first.
    kind, env_id, files = uploads.read(upload.read_bytes(), csv_id, encoding)
    return kind, env_id, files, None if kind == uploads.CODE else describe(EnvSource(env_id, stored=files))


_QUESTIONS: dict[str, Callable[..., Any]] = {"describe": describe, "list_ids": _list_ids, "read_upload": _read_upload}
