"""Monte Carlo tree search (Kocsis and Szepesvari 2006), which backs up proven results exactly (Winands et al. 2008).

    repeat:
        from the root, follow the moves with the highest UCT score, as far as a position that is new
        evaluate that position: by a random rollout, or by a network
        add its value to each move on the way

A search is a generator, which yields each new position and is sent its evaluation. So it knows nothing of
networks, and `grow` can evaluate the leaves of many trees in one batch.
"""

import math
import random
from collections.abc import Callable, Generator, Sequence
from typing import Any

from rl.search.node import Node, Position

Leaf = tuple[Any, list[int]]
"""A position, which the evaluator may use up, and its legal moves."""
Evaluation = tuple[Sequence[float] | None, float]
"""A logit for each legal move, or None for a uniform prior; and the first player's value."""
Evaluator = Callable[[list[Leaf]], Sequence[Evaluation]]
Growth = Generator[Leaf, Evaluation, None]


class Tree:
    """Selects by UCT at the root too."""

    horizon = math.inf

    def __init__(
        self, position: Position, *, exploration: float, gamma: float, seed: int = 0, looks_ahead: bool = False
    ) -> None:
        """With `looks_ahead`, every new position is checked for a move that wins at once. The root always is."""
        self.position, self.root = position, self.node_at(position)
        self.exploration, self.gamma, self._looks_ahead = exploration, gamma, looks_ahead
        self.chance = random.Random(seed).random  # noqa: S311 (no secret)

    def node_at(self, position: Any) -> Node:
        return Node(position)

    def search(self, simulations: int, is_late: Callable[[], bool]) -> Growth:
        root = self.root
        if simulations:
            yield from self._simulate()
        else:
            root.logits, root.value = yield self.position.clone(), root.moves
        if not root.counts:
            root.open(self.chance)
        for first in self._first_moves(simulations):
            if root.is_proven or (is_late() and root.visits > 1):
                break
            yield from self._simulate(first)

    def best(self) -> int:
        """The index of the move to make."""
        root = self.root
        return max(root.playable(), key=lambda index: (root.counts[index], root.means[index]))

    def policy(self) -> list[float]:
        """How strongly the search favours each move, as probabilities."""
        weights = [0.0] * len(self.root.moves)
        for index in self.root.playable():
            weights[index] = self.root.counts[index]
        weights[self.best()] = weights[self.best()] or 1
        total = sum(weights)
        return [weight / total for weight in weights]

    def value(self) -> float:
        """For the player to move, if they make the best move."""
        root, best = self.root, self.best()
        return root.q(best) if root.counts[best] else root.sign * root.value

    def _first_moves(self, simulations: int) -> Generator[int, None, None]:
        for _ in range(simulations):
            yield self.root.select(self.exploration)

    def _simulate(self, first: int | None = None) -> Growth:
        node, position, index, exploration = self.root, self.position.clone(), first, self.exploration
        path: list[tuple[Node, int]] = []
        while not node.is_proven and len(path) < self.horizon:
            if not node.visits:
                node.visits = 1
                if (index := self._winning_move(node, position)) is None:
                    node.logits, node.value = yield position, node.moves
                    break
            if not node.counts:
                node.open(self.chance)
            if index is None:
                index = node.select(exploration)
            path.append((node, index))
            node, index = node.follow(index, position), None
        value = node.value
        for node, index in reversed(path):
            value = node.record(index, value, self.gamma)

    def _winning_move(self, node: Node, position: Any) -> int | None:
        if self._looks_ahead or node is self.root:
            for index, after in enumerate(map(position.child, node.moves)):
                if after.is_terminal() and node.sign * after.player_return(0) > 0:
                    return index
        return None


def grow(
    trees: Sequence[Tree], evaluate: Evaluator, simulations: int, is_late: Callable[[], bool] = lambda: False
) -> None:
    """Search in every tree, in step, so that each batch of the evaluator has a leaf of each.

    `is_late` is asked before each simulation.
    """
    searches = [tree.search(simulations, is_late) for tree in trees]
    evaluations: Sequence[Any] = [None] * len(searches)
    while True:
        going_on, leaves = [], []
        for search, evaluation in zip(searches, evaluations, strict=True):
            try:
                leaves.append(search.send(evaluation))
            except StopIteration:
                continue
            going_on.append(search)
        if not leaves:
            return
        searches, evaluations = going_on, evaluate(leaves)
