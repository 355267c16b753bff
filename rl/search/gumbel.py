"""Gumbel root selection (Danihelka et al. 2022, "Policy improvement by planning with Gumbel").

    keep the best m moves by g + logit, where g is Gumbel noise
    in rounds: share some simulations equally among them, and keep the better half by g + logit + s(q)
    play the best that is left, and learn towards softmax(logit + s(q))

It improves on the prior with far fewer simulations than UCT needs. Below the root the search is still UCT.
"""

import math
from collections.abc import Generator, Sequence
from typing import Any

from rl.search.node import Position, softmax
from rl.search.tree import Tree

_USUAL_CANDIDATES = 16
_VISIT_OFFSET, _VALUE_SCALE = 50, 0.1


class GumbelTree(Tree):
    def __init__(self, position: Position, noise: Sequence[float] | None = None, **settings: Any) -> None:
        """`noise` has at least a number for each legal move. Without it the search is deterministic."""
        super().__init__(position, **settings)
        self._noise = noise or [0.0] * len(self.root.moves)
        self._candidates: list[int] = []

    def best(self) -> int:
        return self._ranked()[0]

    def policy(self) -> list[float]:
        return softmax(self._improved_logits())

    def _first_moves(self, simulations: int) -> Generator[int, None, None]:
        while simulations:
            self._candidates = self._ranked()[: self._room(simulations)]
            count = len(self._candidates)
            rounds = max(math.ceil(math.log2(count)), 1)
            visits = (self._candidates * max(simulations // (rounds * count), 1))[:simulations]
            yield from visits
            simulations -= len(visits)

    def _room(self, simulations: int) -> int:
        """How many candidates the next round has."""
        if self._candidates:
            return max(math.ceil(len(self._candidates) / 2), 2)
        # A long search must be able to find a move that the prior has overlooked.
        return min(simulations, max(_USUAL_CANDIDATES, simulations // 8))

    def _ranked(self) -> list[int]:
        """The candidates, best first. Once all are refuted, the other moves have their turn."""
        scores = self._improved_logits()
        hopeful = [index for index in self._candidates if scores[index] > -math.inf] or self.root.playable()
        return sorted(hopeful, key=lambda index: -scores[index] - self._noise[index])

    def _improved_logits(self) -> list[float]:
        """logit + s(q), where s grows with the visits, and an untried move's q mixes the value with the others'."""
        root = self.root
        tried = {index: root.q(index) for index, count in enumerate(root.counts) if count}
        visits, mass = sum(root.counts), sum(root.priors[index] for index in tried)
        expected = sum(root.priors[index] * q for index, q in tried.items()) / mass if mass else 0.0
        mixed = (root.sign * root.value + visits * expected) / (1 + visits)
        values = [tried.get(index, mixed) for index in range(len(root.moves))]
        low, high = min(values), max(values)
        scale = (_VISIT_OFFSET + max(root.counts)) * _VALUE_SCALE / max(high - low, 1e-8)
        improved = [-math.inf] * len(values)
        for index in root.playable():
            improved[index] = (root.logits[index] if root.logits else 0.0) + scale * (values[index] - low)
        return improved
