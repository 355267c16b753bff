"""Background work that outlives its own failures."""

import threading
from collections.abc import Callable
from typing import Self

from service.outages import Outage


class Periodic:
    """Calls `work` in a thread, again and again, for as long as the `with` block lasts."""

    def __init__(self, work: Callable[[], object], *, seconds: float) -> None:
        self._work, self._seconds = work, seconds
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._repeat, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join(timeout=2)

    def _repeat(self) -> None:
        outage = Outage(f"{self._work.__qualname__} failed, and will be tried again")
        while not self._done.wait(self._seconds):
            with outage.tolerated():
                self._work()
