"""The search in a known MDP: one player, rewards on the way, and chance outcomes.

Averages of rollouts would take very long to settle where states recur. So all ways to a state share one node,
and a move's value is the expectation over its outcomes (Keller and Helmert 2013, "Trial-based heuristic tree search").
"""

import bisect
import functools
import itertools
import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from rl.envs.model import Model
from rl.search.node import Node
from rl.search.tree import Evaluation, Leaf, Tree

END = -1
_LONGEST_ROLLOUT = 300


@dataclass(frozen=True)
class Move:
    reward: float
    """Expected."""
    outcomes: list[tuple[int, float]]
    """Each next state, or `END`, with its probability."""
    thresholds: list[float]


class Dynamics:
    """A model's arrays as lists, for the states that searches visit."""

    def __init__(self, model: Model, gamma: float) -> None:
        self._model, self.gamma = model, gamma
        self.moves = functools.lru_cache(maxsize=100_000)(self._read)
        # Rewards further ahead count for under a twentieth.
        self.horizon = min(math.ceil(3 / (1 - gamma)) if gamma < 1 else _LONGEST_ROLLOUT, _LONGEST_ROLLOUT)

    def roll_out(self, leaves: list[Leaf]) -> list[Evaluation]:
        return [(None, self._random_return(walk)) for walk, _ in leaves]

    def _random_return(self, walk: "Walk") -> float:
        total, discount = 0.0, 1.0
        for _ in range(self.horizon):
            if walk.state == END:
                break
            moves = self.moves(walk.state)
            move = moves[int(walk.chance() * len(moves))]
            total, discount = total + discount * move.reward, discount * self.gamma
            walk.apply_action(move)
        return total

    def _read(self, state: int) -> list[Move]:
        model, moves = self._model, []
        for pair in range(model.legal.starts[state], model.legal.starts[state + 1]):
            rows = slice(model.outcome_starts[pair], model.outcome_starts[pair + 1])
            chances = model.probability[rows].tolist()
            ends = zip(model.next_state[rows].tolist(), model.terminal[rows].tolist(), strict=True)
            outcomes = list(zip([END if is_end else successor for successor, is_end in ends], chances, strict=True))
            thresholds = list(itertools.accumulate(chances))[:-1]
            moves.append(Move(float(model.probability[rows] @ model.reward[rows]), outcomes, thresholds))
        return moves


@dataclass(slots=True)
class Walk:
    """A position of the MDP."""

    dynamics: Dynamics
    state: int
    chance: Callable[[], float]

    def clone(self) -> Self:
        return type(self)(self.dynamics, self.state, self.chance)

    def apply_action(self, move: Move) -> None:
        self.state = move.outcomes[bisect.bisect(move.thresholds, self.chance())][0]

    def legal_actions(self) -> list[Move]:
        return [] if self.state == END else self.dynamics.moves(self.state)

    def current_player(self) -> int:
        return 0

    def is_terminal(self) -> bool:
        return self.state == END

    def player_return(self, player: int) -> float:
        return 0.0  # Rewards belong to moves.


class ChanceTree(Tree):
    def __init__(self, dynamics: Dynamics, state: int, *, exploration: float, seed: int) -> None:
        self._longest, self._relative_exploration = dynamics.horizon, exploration
        self._low, self._high = math.inf, -math.inf
        self.nodes: dict[int, Node] = {}
        walk = Walk(dynamics, state, random.Random(seed).random)  # noqa: S311 (no secret)
        super().__init__(walk, exploration=exploration, gamma=dynamics.gamma)
        self.chance = walk.chance

    def node_at(self, walk: Walk) -> Node:
        if walk.state not in self.nodes:
            self.nodes[walk.state] = _State(walk, self)
            self.horizon = min(3 * len(self.nodes) + 10, self._longest)  # Or a loop would never end.
        return self.nodes[walk.state]

    def note(self, low: float, high: float) -> None:
        """Rewards have any unit, so exploration is relative to the range of the values seen."""
        if low < self._low or high > self._high:
            self._low, self._high = min(low, self._low), max(high, self._high)
            self.exploration = self._relative_exploration * (self._high - self._low or abs(high) or 1)

    def best(self) -> int:
        return max((index for index, count in enumerate(self.root.counts) if count), key=self.root.q)

    def _winning_move(self, node: Node, position: Any) -> None:
        return None


class _State(Node):
    __slots__ = ("_tree",)

    def __init__(self, walk: Walk, tree: ChanceTree) -> None:
        super().__init__(walk)
        self._tree = tree

    def follow(self, index: int, position: Any) -> Node:
        position.apply_action(self.moves[index])
        self.count(index)  # On the way down, so that a walk that comes back here tries another move.
        self.means[index] = self.totals[index]
        return self._tree.node_at(position)

    def record(self, index: int, value: float, gamma: float) -> float:
        """A Bellman backup, over the moves and the outcomes that have been seen."""
        nodes, values = self._tree.nodes, []
        for place, (move, count) in enumerate(zip(self.moves, self.counts, strict=True)):
            if count:
                expected = seen = 0.0
                for state, probability in move.outcomes:
                    if node := nodes.get(state):
                        expected, seen = expected + probability * node.value, seen + probability
                self.totals[place] = self.means[place] = move.reward + gamma * expected / seen
                values.append(self.means[place])
        self.value = max(values)
        self._tree.note(min(values), self.value)
        return self.value

    def q(self, index: int) -> float:
        return self.totals[index]
