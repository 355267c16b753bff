"""The two ways to judge a new position: by playing on at random, or by asking a network."""

from collections.abc import Callable

import numpy as np
import pyspiel

from rl.games.rules import Rules
from rl.runtime.spaces import Array
from rl.search.tree import Evaluation, Evaluator, Leaf


def rollouts(random: np.random.Generator) -> Evaluator:
    """Random bots play a whole game in one call into OpenSpiel."""
    bots = [pyspiel.make_uniform_random_bot(player, int(random.integers(2**31))) for player in (0, 1)]
    return lambda leaves: [(None, pyspiel.evaluate_bots(state, bots, 0)[0]) for state, _ in leaves]


def guided(rules: Rules, network: Callable[[Array], tuple[Array, Array]]) -> Evaluator:
    """`network` takes planes, and gives a logit for every move and the value for the player to move."""

    def evaluate(leaves: list[Leaf]) -> list[Evaluation]:
        logits, values = network(rules.planes([state for state, _ in leaves]))
        return [
            (row.take(moves).tolist(), -value if state.current_player() else value)
            for (state, moves), row, value in zip(leaves, logits, values.tolist(), strict=True)
        ]

    return evaluate
