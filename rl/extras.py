"""The optional packages."""

import importlib.util

from rl.errors import InvalidInputError

_MODULES = {"atari": ["ale_py"], "games": ["chess", "pyspiel"], "mujoco": ["imageio", "mujoco"], "prover": ["lark"]}


def is_installed(extra: str) -> bool:
    return all(map(importlib.util.find_spec, _MODULES[extra]))


def require(extra: str, subject: str) -> None:
    if not is_installed(extra):
        raise InvalidInputError(f"env: {subject} needs an extra. Install it with: pip install '.[{extra}]'")
