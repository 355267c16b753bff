"""An environment whose Python source a caller has uploaded. This runs that source, so only child processes call it."""

import dataclasses
import linecache
import sys
import types
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from rl import Files
from rl.errors import UPLOADED_FILE, EnvironmentFaultError, cause

SOURCE_FILE = "environment.py"
_MODULE = "uploaded_environment"


def spec_of(env_id: str, files: Files) -> EnvSpec:
    """Of its one class. If it also registers that, as an env module does, the time limit and arguments count."""
    registered_before = dict(gymnasium.registry)
    module = _run(files[SOURCE_FILE].decode())
    defined = [value for value in vars(module).values() if isinstance(value, type) and value.__module__ == _MODULE]
    envs = {kind for kind in defined if issubclass(kind, gymnasium.Env) and not issubclass(kind, gymnasium.Wrapper)}
    final: list[Any] = [
        kind for kind in envs if not any(other is not kind and issubclass(other, kind) for other in envs)
    ]
    if len(final) != 1:
        found = ", ".join(sorted(kind.__name__ for kind in final)) or "none"
        raise EnvironmentFaultError(f"source: expected one subclass of gymnasium.Env; got {found}.")
    name = final[0].__name__
    own = [
        spec
        for spec in gymnasium.registry.values()
        if registered_before.get(spec.id) is not spec
        and (getattr(spec.entry_point, "__module__", "") == _MODULE or str(spec.entry_point).endswith(f":{name}"))
    ]
    spec, *others = [spec for spec in own if spec.id == env_id] or own or [EnvSpec(name)]
    if others:
        raise EnvironmentFaultError(f"id: the source registers {', '.join(each.id for each in own)}. Use one of those.")
    return spec if callable(spec.entry_point) else dataclasses.replace(spec, entry_point=final[0])


def _run(source: str) -> types.ModuleType:
    module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
    # For tracebacks.
    linecache.cache[UPLOADED_FILE] = len(source), None, source.splitlines(keepends=True), UPLOADED_FILE
    try:
        exec(compile(source.removeprefix("\ufeff"), UPLOADED_FILE, "exec"), vars(module))  # noqa: S102 (the operator allows it)
    except (Exception, SystemExit) as error:
        raise EnvironmentFaultError(f"source: it could not be run ({cause(error)}).") from error
    return module
