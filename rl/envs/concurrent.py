"""Copies that step at the same time, for a simulator that spends its steps waiting for something else."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from rl.envs.copies import Copies, Pulse, close, wait_for_copies
from rl.envs.registry import Env
from rl.errors import EnvironmentFaultError
from rl.runtime.spaces import Spaces

Result = TypeVar("Result")
_loops = threading.local()


class ConcurrentCopies(Copies):
    """Each copy lives and dies in a thread of its own, since many clients and drivers must stay in one."""

    def __init__(self, make: Callable[[], Env], spaces: Spaces, count: int, pulse: Pulse = lambda: None) -> None:
        super().__init__(make, spaces, count)
        self._main_pulse = pulse
        self._threads = [ThreadPoolExecutor(1, f"copy-{index}", _give_event_loop) for index in range(count)]

    def each(self, work: Callable[[int, Any], Result], turns: Iterable[tuple[int, Any]]) -> list[Result]:
        self._main_pulse()
        started = [self._threads[index].submit(work, index, argument) for index, argument in turns]
        try:
            return wait_for_copies(started)
        except EnvironmentFaultError as fault:
            hint = "Its copies ran in threads; if it cannot, set concurrent_copies to false."
            raise EnvironmentFaultError(f"{fault} {hint}") from fault.__cause__

    def close(self) -> None:
        for index, thread in enumerate(self._threads):
            thread.submit(self._close, index)
        for thread in self._threads:
            thread.shutdown()

    def _close(self, index: int) -> None:
        if index in self._envs:
            close(self._envs[index])
        _loops.own.close()


def _give_event_loop() -> None:
    """As the main thread has, where the simulator was tried."""
    _loops.own = asyncio.new_event_loop()
    asyncio.set_event_loop(_loops.own)


def copies_of(make: Callable[[], Env], spaces: Spaces, count: int, pulse: Pulse, *, concurrent: bool) -> Copies:
    return (ConcurrentCopies if concurrent and count > 1 else Copies)(make, spaces, count, pulse)
