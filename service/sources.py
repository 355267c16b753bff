"""What a child process needs to make an environment, since it touches neither database nor storage."""

from typing import Any

from rl.envs.source import EnvSource
from service.backends import Backends
from service.environments import stored


def env_source(backends: Backends, env_id: str, params: dict[str, Any]) -> EnvSource:
    """Stored code reaches a process only through here."""
    environment = stored.permitted(backends, env_id)
    files = backends.storage.get(environment.keys) if environment else None
    return EnvSource(env_id, params, backends.settings.env_modules, files)
