"""What a child process needs to make an environment, since it touches neither database nor storage."""

from typing import Any

from rl.envs.source import EnvSource
from rl.errors import InvalidInputError
from service.backends import Backends
from service.environments import stored
from service.environments.uploads import CODE, CODE_IS_OFF


def env_source(backends: Backends, env_id: str, params: dict[str, Any]) -> EnvSource:
    """Stored code reaches a process only through here."""
    with backends.database.read() as session:
        environment = stored.lookup(session, env_id)
    if environment and environment.kind == CODE and not backends.settings.allow_env_uploads:
        raise InvalidInputError(f"env: {env_id} is Python source, and {CODE_IS_OFF}")
    files = backends.storage.get(environment.keys) if environment else None
    return EnvSource(env_id, params, backends.settings.env_modules, files)
