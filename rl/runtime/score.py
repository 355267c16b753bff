"""How good a policy is."""

import math
import statistics
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel


class Score(BaseModel, frozen=True, use_attribute_docstrings=True):
    mean_return: float
    standard_error: float | None
    """Of the mean. One episode gives none."""
    episodes: int
    held_out: bool
    """Whether these episodes decided nothing. The score that selected a policy tends to flatter it."""

    @classmethod
    def of(cls, returns: Sequence[float], *, held_out: bool = False) -> Self:
        count = len(returns)
        error = statistics.stdev(returns) / math.sqrt(count) if count > 1 else None
        return cls(mean_return=statistics.fmean(returns), standard_error=error, episodes=count, held_out=held_out)
