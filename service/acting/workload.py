"""Where the work of answering is done, and how much of it may wait.

Small work is done on the event loop: a hop to a thread would cost more than it does, and so would
refusing it. Large work would hold up everything there, so it queues for a thread, and the excess is shed.
Searches queue for a process.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

from rl.errors import InvalidInputError
from service.acting.loaded import LoadedPolicy, Side, Target
from service.acting.schemas import ActRequest
from service.acting.searching import SearchPool
from service.errors import BusyError
from service.settings import Settings

Result = TypeVar("Result")

# Each takes about a millisecond.
SMALL_BODY_BYTES = 2**16
_SMALL_SECONDS = 1e-3


class Workload:
    def __init__(self, settings: Settings) -> None:
        self.room = settings.max_waiting_requests
        self.searches = SearchPool(settings.search_processes, settings.max_waiting_searches)
        self.threads = ThreadPoolExecutor(2, "large-requests")

    def turn(self, body_bytes: int | str | bytes | None) -> "Turn":
        """For a request whose body has this length, if that is known."""
        return Turn(self, is_large=body_bytes is None or int(body_bytes) > SMALL_BODY_BYTES)


class Turn:
    """One request's work. A large body takes its place in the queue before it is read, which bounds memory too."""

    def __init__(self, workload: Workload, *, is_large: bool) -> None:
        self._workload, self._has_place = workload, False
        if is_large:
            self._take_place()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workload.room += self._has_place

    async def do(self, work: Callable[..., Result], *arguments: Any) -> Result:
        if not self._has_place:
            return work(*arguments)
        return await asyncio.get_running_loop().run_in_executor(self._workload.threads, work, *arguments)

    async def infer(self, side: Side, count: int, work: Callable[..., Result], *arguments: Any) -> Result:
        """`work(loaded, *arguments)` on `count` observations, with one side's policy."""
        start = time.perf_counter()
        if count > side.loaded.most_observations:
            raise InvalidInputError(
                f"observations: this policy takes {side.loaded.most_observations:,} at once; got {count:,}."
            )
        if side.loaded.searches:
            result: Result = await self._workload.searches.run(work, side.loaded, *arguments)
        else:
            if not self._has_place and count * side.loaded.seconds_each > _SMALL_SECONDS:
                self._take_place()
            result = await self.do(work, side.loaded, *arguments)
        if side.meter:
            side.meter.record(count, time.perf_counter() - start)
        return result

    async def act(self, target: Target, body: Any) -> dict[str, Any]:
        request = ActRequest.read(body)
        side, count = target.choose(request.routing_key), len(request.observations or [None])
        return await self.infer(side, count, LoadedPolicy.answer, request, target.defaults)

    def _take_place(self) -> None:
        if self._workload.room <= 0:
            raise BusyError("Too many large requests are waiting.")
        self._workload.room -= 1
        self._has_place = True
