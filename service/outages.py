"""Failures that are worth one warning, and no more until they have ended."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rl.errors import cause

logger = logging.getLogger(__name__)


class Outage:
    def __init__(self, consequence: str) -> None:
        self._consequence, self._is_on = consequence, False

    @contextmanager
    def tolerated(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._is_on:
                logger.warning("%s: %s", self._consequence, cause(error))
            self._is_on = True
        else:
            self._is_on = False
