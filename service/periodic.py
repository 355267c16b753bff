"""Background work that outlives its own failures."""

import logging
import threading
from collections.abc import Callable
from typing import Self

from rl.errors import cause

logger = logging.getLogger(__name__)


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
        is_failing = False
        while not self._done.wait(self._seconds):
            try:
                self._work()
                is_failing = False
            except Exception as error:
                if not is_failing:  # Once for each outage.
                    logger.warning("%s failed, and will be tried again: %s", self._work.__qualname__, cause(error))
                is_failing = True
