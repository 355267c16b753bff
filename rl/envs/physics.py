"""MuJoCo's tasks, which need an extra."""

import functools
import importlib
import logging
import sys

from gymnasium.envs.registration import EnvSpec

from rl import extras

logger = logging.getLogger(__name__)


def prepare(spec: EnvSpec) -> None:
    """Before an environment is made. Left alone, MuJoCo would write its warnings into the working directory."""
    is_stock = str(spec.entry_point).startswith("gymnasium.envs.mujoco.")
    if is_stock:
        extras.require("mujoco", spec.id)
    if is_stock or sys.modules.get("mujoco"):
        importlib.import_module("mujoco").set_mju_user_warning(_warn_once)


@functools.lru_cache(maxsize=100)
def _warn_once(message: str) -> None:
    """Some come from every copy that is made."""
    logger.warning("MuJoCo: %s", message)
