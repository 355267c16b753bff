"""How large a problem may be, and how long the work on it may take."""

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

Tick = Callable[[], None]
"""Called often during long work, which it may end by raising."""


class OutOfResourcesError(Exception):
    """The time or the memory for one problem is spent."""


def deadline(seconds: float = math.inf, clock: Callable[[], float] = time.monotonic) -> Tick:
    end = clock() + seconds

    def tick() -> None:
        if clock() > end:
            raise OutOfResourcesError

    return tick
