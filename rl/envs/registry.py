"""Finds and makes environments. This runs their code, so only child processes call it."""

import dataclasses
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from rl import extras, games
from rl.envs import aliased, atari, physics
from rl.errors import EnvironmentFaultError, InvalidInputError, brief, cause, suggestion
from rl.logic import env as resolution

aliased.register()
atari.register()
games.register()
resolution.register()
# Taken before any user's module is imported. Jobs on these ids never import one.
STOCK_IDS = frozenset(gymnasium.registry)

Env = gymnasium.Env[Any, Any]


def import_modules(modules: Sequence[str]) -> list[str]:
    """Import the modules or `.py` files that register users' environments. Returns a sentence for each failure."""
    # A bytecode cache is keyed by whole seconds and size, so it would hide a quick edit.
    sys.dont_write_bytecode = True
    sys.path.append(str(Path.cwd()))
    failures = []
    for module in modules:
        try:
            _import_file(Path(module)) if module.endswith(".py") else importlib.import_module(module)
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            failures.append(f"The env module {module} could not be imported ({cause(error)}).")
    return failures


def _import_file(path: Path) -> None:
    # Under its own name and with its folder on the path, so that "file:Class" entry points and sibling imports work.
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def find(env_id: str, modules: Sequence[str]) -> EnvSpec:
    """The registered spec. `gymnasium.make` is not asked, because it imports whatever "module:Env" names."""
    failures = [] if env_id in gymnasium.registry else import_modules(modules)
    if env_id not in gymnasium.registry:
        if env_id.startswith(atari.PREFIX):
            extras.require("atari", "Atari")
        hint = suggestion(env_id, gymnasium.registry) or " GET /v1/environments lists those that are."
        raise InvalidInputError(" ".join([f"env: {brief(env_id)} is not a registered environment.{hint}", *failures]))
    return gymnasium.registry[env_id]


def make(spec: EnvSpec, params: dict[str, Any], max_episode_steps: int | None = None) -> Env:
    try:
        physics.prepare(spec)
        _check_params(spec, params)
        configured = dataclasses.replace(spec, kwargs=spec.kwargs | params, order_enforce=False)
        return gymnasium.make(configured, max_episode_steps=max_episode_steps, disable_env_checker=True)
    except InvalidInputError:
        raise
    except (Exception, SystemExit) as error:
        raise EnvironmentFaultError(f"The environment could not be made ({cause(error)}).") from error


def parameters_of(spec: EnvSpec) -> Mapping[str, inspect.Parameter]:
    """Its constructor's."""
    creator = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    return inspect.signature(creator).parameters if creator else {}


def _check_params(spec: EnvSpec, params: dict[str, Any]) -> None:
    """Catch the mistakes that constructors let through: "false" is true, and "9.8" fails only much later."""
    for name in params:
        if name == "render_mode":
            raise InvalidInputError("env_params.render_mode: training never renders, so leave this out.")
        if spec.id in STOCK_IDS and name.endswith(("_file", "_path")):
            raise InvalidInputError(f"env_params: {brief(name)} is a path, which a stock environment may not be given.")
    if not params or spec.entry_point is None:
        return
    known = parameters_of(spec)
    takes_anything = any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values())
    for name, value in params.items():
        if name not in known:
            if takes_anything:
                continue
            raise InvalidInputError(f"env_params: {spec.id} takes no {brief(name)}.{suggestion(name, known)}")
        default = known[name].default
        if isinstance(default, bool) and value not in (True, False):
            raise InvalidInputError(f"env_params.{name}: expected true or false; got {brief(value)}.")
        if isinstance(default, int | float) and isinstance(value, str):
            raise InvalidInputError(f"env_params.{name}: expected a number; got {brief(value)}.")
