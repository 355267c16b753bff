"""Learns about environments without running their code in the API process."""

import contextlib
import json
from pathlib import Path
from typing import Any

import anyio
import cachetools
from fastapi.concurrency import run_in_threadpool

from rl.envs.description import Description
from rl.envs.registry import STOCK_IDS
from rl.envs.source import EnvSource
from rl.errors import EnvironmentFaultError, InvalidInputError, RLError
from service.backends import Backends
from service.children import Child
from service.environments import stored
from service.environments.uploads import CODE, CODE_IS_OFF
from service.errors import ForbiddenError
from service.sources import env_source

PROBE_MODULE = "service.environments.probe"
_MOST_PROBES_AT_ONCE = 8
_UPLOAD_SECONDS = 600


class Catalog:
    def __init__(self, backends: Backends) -> None:
        self._backends, self._settings = backends, backends.settings
        # Threads of their own, so that environments that hang cannot hold up other requests.
        self._probing = anyio.CapacityLimiter(_MOST_PROBES_AT_ONCE)
        self._reading = anyio.CapacityLimiter(2)  # A large upload takes gigabytes to read.
        self._stock: cachetools.LRUCache[str, Description | RLError] = cachetools.LRUCache(512)

    async def warm_up(self) -> None:
        """Start the server that children fork from, so that the first job need not wait for it."""
        with contextlib.suppress(RLError):
            await self._probe("list_ids", [])

    async def describe(self, env_id: str, params: dict[str, Any]) -> Description:
        """A user's own code is tried afresh each time, since it may have changed."""
        if env_id not in STOCK_IDS and (found := await run_in_threadpool(stored.description, self._backends, env_id)):
            if params:
                raise InvalidInputError(f"env_params: {env_id} is stored, and so takes none.")
            return found
        key = json.dumps([env_id, params], sort_keys=True)
        if not (answer := self._stock.get(key)):
            answer = await self._probe("describe", await run_in_threadpool(env_source, self._backends, env_id, params))
        if env_id in STOCK_IDS:
            self._stock[key] = answer
        if isinstance(answer, RLError):
            raise answer.with_traceback(None)
        return answer

    async def describe_within(self, env_id: str, params: dict[str, Any], max_copies: int | None) -> Description | None:
        """None for a user's code whose copies are limited. One made here could take a running job's last licence."""
        if max_copies and env_id not in STOCK_IDS and env_id in await self.ids(kind=CODE):
            await run_in_threadpool(stored.permitted, self._backends, env_id)
            return None
        return await self.describe(env_id, params)

    async def ids(self, **stored_having: str) -> set[str]:
        modules = self._settings.env_modules
        registered = await self._probe("list_ids", modules) if modules else STOCK_IDS
        return {*registered, *await run_in_threadpool(stored.ids, self._backends, **stored_having)}

    async def store(self, upload: Path, csv_id: str | None, encoding: str) -> tuple[str, Description]:
        question = _UPLOAD_SECONDS, "read_upload", upload, csv_id, encoding
        answer = await anyio.to_thread.run_sync(_ask_child, *question, limiter=self._reading)
        if isinstance(answer, RLError):
            raise answer
        kind, env_id, files, description = answer
        if kind == CODE and not self._settings.allow_env_uploads:
            raise ForbiddenError(f"kind: {CODE_IS_OFF}")
        if env_id in await self.ids():
            raise stored.id_taken(env_id)
        description = description or await self._probe("describe", EnvSource(env_id, stored=files))
        if isinstance(description, RLError):
            raise description
        await run_in_threadpool(stored.add, self._backends, kind, env_id, files, description)
        return env_id, description

    async def _probe(self, *question: Any) -> Any:
        return await anyio.to_thread.run_sync(
            _ask_child, self._settings.probe_seconds, *question, limiter=self._probing
        )


def _ask_child(seconds: float, *question: Any) -> Any:
    with Child(f"{PROBE_MODULE}:answer", *question) as child:
        try:
            answer = child.receive(seconds)
        except TimeoutError:
            raise EnvironmentFaultError(
                f"The environment hung: it did not start and take a step in {seconds:g} s."
            ) from None
        if answer is None:
            raise EnvironmentFaultError(f"The process that tried the environment {child.fate()}.")
        return answer
