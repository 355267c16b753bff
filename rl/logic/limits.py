"""How large a problem may be, and how long the work on it may take."""

import itertools
import math
import time
from collections.abc import Callable

MAX_PROBLEM_CHARACTERS = 2**21
MAX_NESTING = 256
MAX_NAME_LENGTH = 1000
MAX_SYMBOLS = 100_000
MAX_CLAUSE_SIZE = 5000
MAX_CLAUSAL_SIZE = 2_000_000
MAX_SEARCH_BYTES = 2**29
MAX_SET_PROBLEMS = 10_000
MAX_SET_CHARACTERS = 2**24
MAX_SET_READING_SECONDS = 300

Tick = Callable[[], None]
"""Called often during long work, which it may end by raising."""


class OutOfResourcesError(Exception):
    """The time or the memory for one problem is spent."""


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
