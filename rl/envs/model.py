"""A known model of an environment: a finite MDP, in sparse arrays."""

import dataclasses
from typing import Any, Self

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import dijkstra

from rl import Files
from rl.runtime.arrays import pack, unpack
from rl.runtime.choices import LegalActions
from rl.runtime.spaces import Array
from rl.runtime.vocabulary import LEGAL_FILE

MODEL_FILE = "model.safetensors"


@dataclasses.dataclass(frozen=True)
class Model:
    """A *pair* is a state with one of its actions. Each pair has a run of *outcomes*."""

    legal: LegalActions
    start: Array
    """[states] The chance that an episode starts there."""
    outcome_starts: Array
    """[pairs + 1] Where each pair's outcomes begin. The four arrays below are [outcomes]."""
    next_state: Array
    probability: Array
    reward: Array
    terminal: Array

    @classmethod
    def from_rows(cls, *, start: Array, actions: int, state: Array, action: Array, **outcomes: Array) -> Self:
        """From a row for each outcome, in any order. A successor may be repeated."""
        pair = state * actions + action
        order = np.argsort(pair, kind="stable")
        pairs, firsts = np.unique(pair[order], return_index=True)
        legal = LegalActions(np.searchsorted(pairs // actions, np.arange(len(start) + 1)), pairs % actions, actions)
        sorted_outcomes = {name: column[order] for name, column in outcomes.items()}
        return cls(legal, start, np.append(firsts, len(order)), **sorted_outcomes)

    def to_files(self) -> Files:
        arrays = {name: array for name, array in vars(self).items() if name != "legal"}
        return {MODEL_FILE: pack(arrays), LEGAL_FILE: pack(self.legal.to_arrays())}

    @classmethod
    def from_files(cls, files: Files) -> Self:
        return cls(LegalActions.from_arrays(unpack(files[LEGAL_FILE])), **unpack(files[MODEL_FILE]))

    def per_pair(self, values: Array) -> Array:
        """The sum of a value over each pair's outcomes."""
        return np.add.reduceat(values, self.outcome_starts[:-1])

    def continuation(self) -> Any:
        """[pairs, states] The chance of going on from there. What a row lacks of 1 is the chance of ending."""
        indices = self.next_state.astype(np.int32), self.outcome_starts.astype(np.int32)
        shape = len(self.legal.actions), len(self.start)
        matrix = scipy.sparse.csr_array((self.probability * ~self.terminal, *indices), shape=shape)
        matrix.eliminate_zeros()
        return matrix

    def ways_to_end(self) -> Array:
        """For each state, the pair on its likeliest way to the end, or -1 if no policy ever ends from there."""
        states, pairs = len(self.start), len(self.legal.actions)
        # Backwards from the end, through a graph whose nodes are the states, then the pairs, and last the end.
        end, pair = states + pairs, states + np.arange(pairs)
        sources = np.concatenate([np.where(self.terminal, end, self.next_state), pair])
        targets = np.concatenate([pair.repeat(np.diff(self.outcome_starts)), self.legal.states])
        chances = np.concatenate([self.probability, np.ones(pairs)])
        graph = scipy.sparse.csr_array((chances, (sources, targets)), shape=(end + 1, end + 1))
        graph.eliminate_zeros()
        graph.data = 1e-3 - np.log(graph.data)  # Of equally likely ways, the shortest.
        reached_from = dijkstra(graph, indices=end, return_predecessors=True)[1][:states]
        return np.where(reached_from >= 0, reached_from - states, -1)
