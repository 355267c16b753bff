"""A game player: the search, with a network or with rollouts. Positions and moves are in the players' notation."""

from typing import Any

import numpy as np

from rl import Files
from rl.games.catalog import rules_of
from rl.games.evaluators import guided, rollouts
from rl.games.rules import State
from rl.runtime.arrays import objects
from rl.runtime.effort import Effort
from rl.runtime.manifest import EVALUATOR_FILE, Manifest
from rl.runtime.policy import Outputs, open_graph
from rl.runtime.searching import SearchPolicy, choose, fields_of
from rl.runtime.spaces import Array
from rl.search.gumbel import GumbelTree
from rl.search.tree import Tree


class GamePolicy(SearchPolicy):
    def __init__(self, manifest: Manifest, files: Files) -> None:
        super().__init__(manifest, files)
        self._rules = rules_of(manifest.spaces)
        self._session = open_graph(files[EVALUATOR_FILE]) if EVALUATOR_FILE in files else None

    def search(self, inputs: list[Array], random: np.random.Generator | None, effort: Effort, details: bool) -> Outputs:
        rules, session = self._rules, self._session
        states = list(map(rules.read, inputs[0], fields_of(inputs[0])))
        if session:
            trees: list[Tree] = [GumbelTree(state, looks_ahead=rules.is_sudden, **self.tuning) for state in states]
            self.grow(trees, guided(rules, lambda planes: session.run(None, {"planes": planes})), effort)
        else:
            trees = [self._roll_out(state, random, effort) for state in states]
        moves = [tree.root.moves[choose(tree, random, effort)] for tree in trees]
        actions = [rules.write_moves(state, [move])[0] for state, move in zip(states, moves, strict=True)]
        outputs = {"action": objects(actions)}
        if details:
            rows = list(map(self._explain, trees, states, moves))
            outputs |= {name: objects([row[name] for row in rows]) for name in rows[0]}
            outputs["value"] = outputs["value"].astype(np.float32)
        return outputs

    def _roll_out(self, state: State, random: np.random.Generator | None, effort: Effort) -> Tree:
        """Each position has its own stream, so it gets the same move alone and in a batch."""
        stream = random or np.random.default_rng(0)
        tree = Tree(state, seed=int(stream.integers(2**31)), **self.tuning)
        self.grow([tree], rollouts(stream), effort)
        return tree

    def _explain(self, tree: Tree, state: State, move: int) -> dict[str, Any]:
        root, after = tree.root, state.child(move)
        names = list(map(str, self._rules.write_moves(state, root.moves)))
        result = after.player_return(state.current_player())
        return {
            "value": np.sign(tree.value()) if root.is_proven else tree.value(),
            "visits": dict(zip(names, root.counts, strict=True)),
            "probabilities": dict(zip(names, tree.policy(), strict=True)),
            "outcome": {1: "win", 0: "draw", -1: "loss"}[result] if after.is_terminal() else None,
            "legal_moves": self._rules.write_moves(after, after.legal_actions()),
        }
