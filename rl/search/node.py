"""A position in a search tree, and what is known of each of its moves.

Values are the first player's. A node's `sign` turns them into those of the player to move.
Plain lists, because NumPy's overhead outweighs its speed on a few dozen moves.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

# Far above any value, so that without a prior every move is tried once before any is tried twice.
_UNTRIED = 1e300


class Position(Protocol):
    """The part of OpenSpiel's `State` that a search uses."""

    def clone(self) -> Self: ...
    def apply_action(self, move: Any) -> None: ...
    def legal_actions(self) -> list[Any]: ...
    def current_player(self) -> int: ...
    def is_terminal(self) -> bool: ...
    def player_return(self, player: int) -> float: ...


class Node:
    __slots__ = (
        "bonuses",
        "children",
        "counts",
        "is_proven",
        "logits",
        "means",
        "moves",
        "priors",
        "sign",
        "totals",
        "value",
        "visits",
    )

    def __init__(self, position: Position) -> None:
        self.is_proven = position.is_terminal()
        self.value = position.player_return(0) if self.is_proven else 0.0
        self.moves = position.legal_actions()
        self.sign = -1 if position.current_player() else 1
        self.visits = 0
        self.logits: Sequence[float] | None = None
        self.counts: list[int] = []

    def open(self, chance: Callable[[], float]) -> None:
        """Make room for the moves' statistics. Most nodes are visited only once, and never need it."""
        width = len(self.moves)
        self.counts, self.totals = [0] * width, [0.0] * width
        self.children: list[Node | None] = [None] * width
        if self.logits is None:
            self.priors = [1.0] * width
            self.means = [_UNTRIED * (1 + chance()) for _ in range(width)]
        else:
            self.priors = softmax(self.logits)
            self.means = [self.sign * self.value] * width
        self.bonuses = self.priors.copy()

    def select(self, exploration: float) -> int:
        """The index of the move with the highest UCT(i) = r_i / n_i + cp p_i sqrt(ln N / n_i).

        As written that ignores the prior of an untried move. So with a learned prior, each move counts
        one visit more, and an untried one has its parent's value.
        """
        scale = exploration * math.sqrt(math.log(self.visits + 1))
        scores = [mean + scale * bonus for mean, bonus in zip(self.means, self.bonuses)]  # noqa: B905 (hot)
        return scores.index(max(scores))

    def follow(self, index: int, position: Position) -> "Node":
        """Make a move in `position`, and return the node that it leads to."""
        position.apply_action(self.moves[index])
        child = self.children[index] = self.children[index] or Node(position)
        return child

    def record(self, index: int, value: float, gamma: float) -> float:
        """Count a simulation that found `value` after a move. Returns what it is worth before the move."""
        count, value, child = self.count(index), gamma * value, self.children[index]
        if not (child and child.is_proven):
            total = self.totals[index] = self.totals[index] + self.sign * value
            self.means[index] = total / count
            return value
        exact = self.sign * value
        self.totals[index], self.means[index] = exact * count, -math.inf if exact < 0 else exact
        if exact > 0 or all(map(self.is_settled, range(len(self.moves)))):
            self.is_proven, self.value = True, self.sign * self.q(self.proof())
        return self.value if self.is_proven else value

    def count(self, index: int) -> int:
        self.visits += 1
        count = self.counts[index] = self.counts[index] + 1
        self.bonuses[index] = self.priors[index] / math.sqrt(count + (self.logits is not None))
        return count

    def q(self, index: int) -> float:
        """What a move that has been tried is worth to the player who makes it."""
        return self.totals[index] / self.counts[index]

    def is_settled(self, index: int) -> bool:
        child = self.children[index]
        return child is not None and child.is_proven

    def proof(self) -> int:
        """The best move of a proven node. Discounting makes it the quickest known win, or the slowest loss."""
        return max(filter(self.is_settled, range(len(self.moves))), key=self.q)

    def playable(self) -> list[int]:
        """The moves that are not known to be a mistake."""
        return [self.proof()] if self.is_proven else [i for i, mean in enumerate(self.means) if mean > -math.inf]


def softmax(logits: Sequence[float]) -> list[float]:
    top = max(logits)
    weights = [math.exp(logit - top) for logit in logits]
    total = sum(weights)
    return [weight / total for weight in weights]
