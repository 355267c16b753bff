"""Every setting. Each is also an environment variable, with the prefix RLYARD_."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import quote

from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from rl.catalog.spec import DEFAULT_QUEUE, QueueName

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Names = Annotated[list[str], NoDecode]
Keys = Annotated[list[SecretStr], NoDecode]
_KEY_FIELDS = ("api_keys", "act_keys")
_SECRET_FIELDS = (*_KEY_FIELDS, "key", "database_url", "broker_url", "storage_url")
_TAKEN_NAMES = {*sys.stdlib_module_names, "rl", "service", "workers", "gymnasium", "numpy", "scipy", "torch"}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RLYARD_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65_535)] = 8000
    api_processes: Annotated[int, Field(ge=1, le=256)] = 1
    api_keys: Keys = []
    act_keys: Keys = []
    max_waiting_requests: Annotated[int, Field(ge=1)] = 64
    search_processes: Annotated[int, Field(ge=1, le=256)] = Field(default_factory=lambda: len(os.sched_getaffinity(0)))
    max_waiting_searches: Annotated[int, Field(ge=0)] = 16
    data_dir: Path = Path("rlyard-data")
    database_url: str = ""
    broker_url: str = ""
    broker_prefix: QueueName = "rlyard"
    storage_url: str = ""
    queues: Annotated[list[QueueName], NoDecode, Field(min_length=1)] = [DEFAULT_QUEUE]
    env_modules: Names = []
    allow_env_uploads: bool = False
    slots: Annotated[int, Field(ge=1)] = Field(default_factory=lambda: len(os.sched_getaffinity(0)))
    lease_seconds: Annotated[Seconds, Field(ge=1)] = 15
    checkpoint_seconds: Seconds = 30
    probe_seconds: Seconds = 20
    hang_seconds: Seconds = 60
    outage_seconds: Seconds = 600

    @field_validator("env_modules", "queues", *_KEY_FIELDS, mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        return [name.strip() for name in given.split(",") if name.strip()] if isinstance(given, str) else given

    @field_validator("env_modules")
    @classmethod
    def _find_files(cls, modules: list[str]) -> list[str]:
        for module in modules:
            if module.endswith(".py") and not Path(module).is_file():
                raise ValueError(f"there is no file {module}.")
            if module.endswith(".py") and Path(module).stem in _TAKEN_NAMES:
                raise ValueError(f"{module} would hide the Python module of that name. Rename the file.")
        return [str(Path(module).resolve()) if module.endswith(".py") else module for module in modules]

    @field_validator("database_url")
    @classmethod
    def _name_postgres_fully(cls, url: str) -> str:
        """Postgres's own tools and many hosts write the short form, which SQLAlchemy does not know."""
        return re.sub(r"^postgres://", "postgresql://", url)

    @model_validator(mode="after")
    def _embed_by_default(self) -> Self:
        self.data_dir = self.data_dir.expanduser().resolve()
        self.database_url = self.database_url or f"sqlite:///{quote(str(self.data_dir))}/rlyard.sqlite"
        self.broker_url = self.broker_url or f"sqla+sqlite:///{quote(str(self.data_dir))}/broker.sqlite"
        self.storage_url = self.storage_url or f"{self.data_dir}/files"
        return self

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.act_keys)

    def as_environment(self, *, with_keys: bool = False) -> dict[str, str]:
        """The variables that give another process these settings."""
        values = {name: value for name, value in self if name not in _KEY_FIELDS}
        if with_keys:
            values |= {name: [key.get_secret_value() for key in getattr(self, name)] for name in _KEY_FIELDS}
        return {
            f"RLYARD_{name.upper()}": ",".join(value) if isinstance(value, list) else str(value)
            for name, value in values.items()
        }


def load_settings(**options: Any) -> Settings:
    """Keys and URLs are then taken out of the environment, which children that run users' code inherit."""
    settings = Settings(**options)
    for name in list(os.environ):
        if name.lower() in [f"rlyard_{field}" for field in _SECRET_FIELDS]:
            del os.environ[name]
    return settings
