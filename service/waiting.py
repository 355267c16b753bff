"""Answers that wait for something to end."""

import asyncio
import time
from collections.abc import Callable
from typing import Annotated

from fastapi import Query
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from service import limits
from service.queries import QueryModel
from service.routing import held

# Long enough for a trainer to save a checkpoint, or to be killed.
CANCEL_SECONDS = 1.8


class WaitQuery(QueryModel):
    wait: Annotated[float, Field(ge=0, le=limits.MAX_WAIT_SECONDS)] = 0
    """Answer as soon as it ends, or after this many seconds."""


class Waiter:
    """No wait outlasts the server's wish to stop."""

    def __init__(self, is_stopping: Callable[[], bool]) -> None:
        self.is_stopping = is_stopping

    async def until(self, condition: Callable[[], bool], seconds: float) -> None:
        start = time.monotonic()
        while (waited := time.monotonic() - start) < seconds:
            if self.is_stopping() or await run_in_threadpool(condition):
                return
            # Each look takes milliseconds from a trainer on this core, so they grow rarer as the wait goes on.
            await asyncio.sleep(min(0.02 + waited / 20, 0.25))


Waiting = Annotated[WaitQuery, Query()]
AppWaiter = Annotated[Waiter, held("waiter")]
