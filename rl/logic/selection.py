"""The clauses that wait, and which of them is next."""

import heapq
import itertools
from collections.abc import Callable, Sequence

Ranking = Callable[[range], Sequence[float]]
"""A key for each of these clauses. The lowest goes first."""


class Passive:
    """Takes the best clause by each ranking in turn. A ranking may have several turns."""

    def __init__(self, turns: Sequence[Ranking]) -> None:
        self._heaps: dict[Ranking, list[tuple[float, int]]] = {ranking: [] for ranking in turns}
        self._turns = itertools.cycle([self._heaps[ranking] for ranking in turns])
        self._heap = next(self._turns)
        self._waiting: set[int] = set()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, clauses: range) -> None:
        self._waiting.update(clauses)
        for ranking, heap in self._heaps.items():
            for entry in zip(ranking(clauses), clauses, strict=True):
                heapq.heappush(heap, entry)

    def take(self) -> int:
        while (clause := heapq.heappop(self._heap)[1]) not in self._waiting:
            pass
        self._waiting.remove(clause)
        return clause

    def end_turn(self) -> None:
        self._heap = next(self._turns)
