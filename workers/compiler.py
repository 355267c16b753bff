"""Compiles steps in the background, one architecture at a time.

A compile outlasts the short job that asked for it. So the latest request goes first, since its job may still gain.
"""

import queue
import threading
from multiprocessing.connection import wait
from typing import Self

from rl.catalog.plan import Plan
from rl.runtime.spaces import Spaces
from service.children import Child


class Compiler:
    def __init__(self) -> None:
        self._keys: queue.LifoQueue[str | None] = queue.LifoQueue()
        self._pending: dict[str, tuple[Plan, Spaces]] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._keys.put(None)
        self._thread.join()

    def request(self, plan: Plan, spaces: Spaces) -> None:
        key = f"{plan.architecture(spaces)} {plan.threads}"
        self._pending[key] = plan, spaces
        self._keys.put(key)

    def _work(self) -> None:
        while (key := self._keys.get()) and not self._stopping.is_set():
            if key in self._pending:
                with Child("workers.trainer:compile_steps", *self._pending[key]) as child:
                    while not wait([child.sentinel], timeout=0.2) and not self._stopping.is_set():
                        pass
                del self._pending[key]
