"""Where the work of answering is done, and how much of it may wait.

Small work is done on the event loop: a hop to a thread would cost more than it does, and so would
refusing it. Large work would hold up everything there, so it queues for a thread, and the excess is shed.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from service.acting.loaded import Side, Target
from service.acting.schemas import ActRequest
from service.errors import BusyError

Result = TypeVar("Result")

# Each takes about a millisecond.
SMALL_BODY_BYTES = 2**16
_SMALL_SECONDS = 1e-3


class Workload:
    def __init__(self, most_waiting: int) -> None:
        self._room = most_waiting
        self._threads = ThreadPoolExecutor(2, "large-requests")

    @contextmanager
    def place_in_queue(self) -> Iterator[None]:
        if self._room <= 0:
            raise BusyError("Too many large requests are waiting.")
        self._room -= 1
        try:
            yield
        finally:
            self._room += 1

    async def in_thread(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """For a caller that holds a place in the queue."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)

    async def run(
        self, side: Side, count: int, has_place: bool, work: Callable[..., Result], *arguments: Any
    ) -> Result:
        """Work on `count` observations with one side's policy. A request with a large body has its place already."""
        start = time.perf_counter()
        if has_place:
            result = await self.in_thread(work, *arguments)
        elif count * side.loaded.seconds_each < _SMALL_SECONDS:
            result = work(*arguments)
        else:
            with self.place_in_queue():
                result = await self.in_thread(work, *arguments)
        if side.meter:
            side.meter.record(count, time.perf_counter() - start)
        return result

    async def act(self, target: Target, body: Any, has_place: bool) -> dict[str, Any]:
        request = ActRequest.read(body)
        side, count = target.choose(request.routing_key), len(request.observations or [None])
        return await self.run(side, count, has_place, side.loaded.answer, request, target.defaults)
