"""The time and memory for one problem."""

import itertools
import math
import time
from collections.abc import Callable

from rl.catalog.limits import MAX_PROVER_BYTES

Tick = Callable[[], None]
"""Called often during long work, which it may end by raising."""


class OutOfResourcesError(Exception):
    """The time or the memory for one problem is spent."""


def memory_for(steps: float) -> int:
    """Without a clock, this is what ends a search whose every step makes thousands of clauses."""
    return int(min(2**26 + 2**15 * steps, MAX_PROVER_BYTES))


def deadline(
    seconds: float = math.inf, clock: Callable[[], float] = time.monotonic, pulse: Tick = lambda: None
) -> Tick:
    """Ends the work on time. It passes a few ticks on to `pulse`, which may cost more than they do."""
    end, ticks = clock() + seconds, itertools.count()

    def tick() -> None:
        if clock() > end:
            raise OutOfResourcesError
        if not next(ticks) % 1000:
            pulse()

    return tick
