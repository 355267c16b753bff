"""Compiles steps in the background, one architecture at a time. A compile outlasts the short job that asked for it."""

import queue
import threading
from multiprocessing.connection import wait
from typing import Self

from rl.catalog.plan import Plan
from rl.runtime.spaces import Spaces
from service.children import Child


class Compiler:
    def __init__(self) -> None:
        self._requests: queue.Queue[tuple[Plan, Spaces] | None] = queue.Queue()
        self._pending: set[str] = set()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._requests.put(None)
        self._thread.join()

    def request(self, plan: Plan, spaces: Spaces) -> None:
        if (key := _key(plan, spaces)) not in self._pending:
            self._pending.add(key)
            self._requests.put((plan, spaces))

    def _work(self) -> None:
        while (request := self._requests.get()) and not self._stopping.is_set():
            with Child("workers.trainer:compile_steps", *request) as child:
                while not wait([child.sentinel], timeout=0.2) and not self._stopping.is_set():
                    pass
            self._pending.discard(_key(*request))


def _key(plan: Plan, spaces: Spaces) -> str:
    return f"{plan.architecture(spaces)} {plan.threads}"
