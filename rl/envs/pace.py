"""Measures what a simulator's step costs, so that defaults can suit it."""

import resource
import time
from collections.abc import Callable, Iterable
from typing import Literal

# Whether a step takes long and, if so, whether it computes meanwhile or waits for something else.
Pace = Literal["quick", "slow", "waiting"]

_SLOW_SECONDS = 2e-3  # Several times what an update takes.
_MOST_STEPS, _MOST_SECONDS = 5, 0.5


def pace_of(steps: Iterable[Callable[[], object]]) -> Pace:
    """Takes one step or a few. A slow first one may only have been warming up."""
    give_up_at, paces = time.perf_counter() + _MOST_SECONDS, list[Pace]()
    for step in steps:
        paces.append(_time(step))
        if paces[-1] == "quick" or len(paces) == _MOST_STEPS or time.perf_counter() > give_up_at:
            break
    return paces[-1]


def _time(step: Callable[[], object]) -> Pace:
    wall, cpu, sleeps = time.perf_counter(), time.thread_time(), _sleeps()
    step()
    wall, cpu = time.perf_counter() - wall, time.thread_time() - cpu
    # On a busy machine any step may take long by the clock, but only one that waits gives up its core.
    if _sleeps() > sleeps and wall > max(_SLOW_SECONDS, 5 * cpu):
        return "waiting"
    return "slow" if cpu > _SLOW_SECONDS else "quick"


def _sleeps() -> int:
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
