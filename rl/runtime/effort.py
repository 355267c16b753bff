"""How hard a search policy tries. Other policies have no use for it."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Effort:
    """What is None is as the policy was scored."""

    simulations: int | None = None
    temperature: float | None = None
    max_steps: int | None = None
    max_seconds: float | None = None
    """For a whole batch. A search that runs out of time answers with what it has."""
    pulse: Callable[[], None] = lambda: None
    """Called often during a search. It may raise to interrupt it."""


AS_SCORED = Effort()
