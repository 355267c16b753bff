"""Learns about environments without running their code in the API process."""

import contextlib
import json
from multiprocessing.connection import wait
from typing import Any

import anyio
import cachetools

from rl.envs.description import Description
from rl.envs.registry import STOCK_IDS
from rl.errors import EnvironmentFaultError, RLError
from service.children import Child
from service.settings import Settings

PROBE_MODULE = "service.environments.probe"
_MOST_PROBES_AT_ONCE = 8


class Catalog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # Its own threads, so that environments that hang cannot hold up other requests.
        self._threads = anyio.CapacityLimiter(_MOST_PROBES_AT_ONCE)
        self._stock: cachetools.LRUCache[str, Description | RLError] = cachetools.LRUCache(256)

    async def describe(self, env_id: str, params: dict[str, Any]) -> Description:
        """A user's environment is tried afresh each time, since its code may have changed."""
        key = json.dumps([env_id, params], sort_keys=True)
        answer = self._stock.get(key) or await self._ask("describe", env_id, params)
        if env_id in STOCK_IDS:
            self._stock[key] = answer
        if isinstance(answer, RLError):
            raise answer.with_traceback(None)
        return answer

    async def warm_up(self) -> None:
        """Start the server that children fork from, so that the first job need not wait for it."""
        with contextlib.suppress(RLError):
            await self._ask("list_ids")

    async def ids(self) -> list[str]:
        return sorted(await self._ask("list_ids") if self._settings.env_modules else STOCK_IDS)

    async def _ask(self, question: str, *arguments: Any) -> Any:
        return await anyio.to_thread.run_sync(self._ask_child, question, *arguments, limiter=self._threads)

    def _ask_child(self, question: str, *arguments: Any) -> Any:
        seconds = self._settings.probe_seconds
        with Child(f"{PROBE_MODULE}:{question}", *arguments, self._settings.env_modules) as child:
            if not wait([child.connection, child.sentinel], seconds):
                raise EnvironmentFaultError(f"The environment hung: it did not start and take a step in {seconds:g} s.")
            if (answer := child.receive()) is None:
                raise EnvironmentFaultError(f"The process that tried the environment {child.fate()}.")
            return answer
