"""The pool of processes in which policies search. A search holds the GIL for seconds, and may have to be killed."""

import asyncio
import os
import queue
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import cachetools

from rl.errors import RLError, cause
from service import limits
from service.acting.loaded import LoadedPolicy
from service.children import Child
from service.errors import BusyError, UnavailableError

# A search watches its own clock. One that is this late has hung.
_GRACE_SECONDS = 15
_SEND_FILES = "send the files"


class SearchPool:
    def __init__(self, processes: int, most_waiting: int) -> None:
        self._room = processes + most_waiting
        self._threads = ThreadPoolExecutor(processes, "searches")  # Each drives one process at a time.
        self._idle: queue.LifoQueue[Child] = queue.LifoQueue()

    async def run(self, work: Callable[..., Any], loaded: LoadedPolicy, *arguments: Any) -> Any:
        """`work(loaded, *arguments)`, on another process's copy of the policy."""
        if self._room <= 0:
            raise BusyError("Too many searches are waiting.")
        self._room -= 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, self._ask, work, loaded, arguments)
        finally:
            self._room += 1

    def _ask(self, work: Callable[..., Any], loaded: LoadedPolicy, arguments: tuple[Any, ...]) -> Any:
        child = self._take()
        answer = _exchange(child, (work, loaded.id, arguments))
        if answer == _SEND_FILES:
            answer = _exchange(child, (loaded.policy.files, loaded.example))
        self._idle.put(child)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _take(self) -> Child:
        """A process that died while it was idle fails no request."""
        with suppress(queue.Empty):
            while wait([(child := self._idle.get_nowait()).sentinel], 0):
                child.close()
            return child
        return Child(f"{__name__}:serve")


def _exchange(child: Child, message: object) -> Any:
    with suppress(OSError):  # Its death shows below.
        child.connection.send(message)
    try:
        if (answer := child.receive(limits.MAX_SEARCH_SECONDS + _GRACE_SECONDS)) is not None:
            return answer
        fate = child.fate()
    except TimeoutError:
        fate = "hung"
    child.close()
    raise UnavailableError(f"The search's process {fate}.")


def serve(connection: Connection) -> None:
    os.nice(10)  # Small policies and health checks come first.
    room = limits.MAX_CACHED_POLICY_BYTES
    held: cachetools.LRUCache[str, LoadedPolicy] = cachetools.LRUCache(room, lambda loaded: min(loaded.size, room))
    while True:
        work, policy_id, arguments = connection.recv()
        try:
            if policy_id not in held:
                connection.send(_SEND_FILES)
                held[policy_id] = LoadedPolicy(policy_id, *connection.recv())
            connection.send(work(held[policy_id], *arguments))
        except RLError as error:
            connection.send(error)
        except Exception as error:
            traceback.print_exc()
            connection.send(UnavailableError(f"The search failed ({cause(error)})."))
