"""What guidance sees of a clause. Nothing depends on what a symbol is called, so it carries over to other problems."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rl.logic.derivation import CUT, FACTORED, INPUT, Derivation
from rl.logic.flat import END, VARIABLE, Signature, variables_in
from rl.logic.syntax import EQUALS, Input

Floats = NDArray[np.float32]

_COUNTED = (
    "positive_literals",
    "negative_literals",
    "equations",
    "functions",
    "constants",
    "variables",
    "symbols_in_goal",
    "symbols_1_from_goal",
    "symbols_2_from_goal",
    "symbols_3_from_goal",
    "symbols_further_from_goal",
    "symbols_rare",
)
_RUNS = (2, 3, 5, 8)
_OF_CLAUSE = (
    *_COUNTED,
    *(f"runs_of_{length}_{where}" for length in _RUNS for where in ("in_goal", "in_input")),
    "size",
    "different_variables",
    "different_symbols",
    "depth",
    "age",
    "goal_share",
    "is_factor",
    "is_simplified",
    "smaller_parent_size",
    "larger_parent_size",
    "lesser_parent_depth",
    "lesser_parent_goal_share",
)
_OF_PROBLEM = ("inputs", "goal_size", "predicates", "function_symbols", "equality_laws", "non_horn_inputs", "search")
FEATURES = (*_OF_CLAUSE, *_OF_PROBLEM)
"""Each is given as log(1 + x)."""

_BUCKETS = 2**16
_FURTHEST = 4


class Features:
    def __init__(self, inputs: Sequence[Input], texts: Sequence[str], signature: Signature) -> None:
        goals = [text for text, given in zip(texts, inputs, strict=True) if given.rule == "negated_conjecture"]
        own = [text for text, given in zip(texts, inputs, strict=True) if given.rule != "equality"]
        distances = _distances(own, goals)
        # A row for each character. The last stands for all variables.
        self._counts = np.zeros((len(signature.symbols) + 3, len(_COUNTED)), np.float32)
        self._counts[-1, _COUNTED.index("variables")] = 1
        for (symbol, is_predicate), code in signature.codes.items():
            kinds = [is_predicate, 0, symbol == EQUALS, not is_predicate and symbol.arity > 0]
            kinds += [not is_predicate and symbol.arity == 0, 0]
            nearness = [distances.get(code, _FURTHEST) == distance for distance in range(_FURTHEST + 1)]
            self._counts[code : code + 2] = [*kinds, *nearness, code > len(signature.codes)]
            self._counts[code + 1, :2] = 0, 1
        self._known_runs = np.zeros((_BUCKETS, 2), np.float32)
        for column, known in enumerate((goals, own)):
            self._known_runs[_runs(_codes([*known, END])), column] = 1
        self._known_runs[0] = 0
        self._of_problem = [
            len(own),
            sum(map(len, goals)),
            sum(is_predicate for _, is_predicate in signature.codes),
            sum(not is_predicate and symbol.arity > 0 for symbol, is_predicate in signature.codes),
            len(texts) - len(own),
            sum(sum(literal.positive for literal in given.clause) > 1 for given in inputs),
        ]

    def of(self, clauses: Sequence[int], derivation: Derivation, search: int) -> Floats:
        """[clauses, features]. `search` tells the searches of one problem apart."""
        texts, depths, shares = derivation.texts, derivation.depths, derivation.goal_shares
        rows, starts, start = [], [], 0
        for clause in clauses:
            text = texts[clause]
            inference, first, second, _, _ = derivation.origins[clause]
            if inference == INPUT:
                first = second = clause
            variables = len(set(variables_in(text)))
            own = len(text), variables, len(set(text)) - variables, depths[clause], clause, shares[clause]
            sizes = sorted((len(texts[first]), len(texts[second])))
            lesser = min(depths[first], depths[second]), min(shares[first], shares[second])
            rows.append((*own, inference == FACTORED, inference == CUT, *sizes, *lesser, *self._of_problem, search))
            starts.append(start)
            start += len(text)
        codes = _codes([texts[clause] for clause in clauses])
        counts = self._counts.take(codes, axis=0, mode="clip")
        known = self._known_runs[_runs(codes)].reshape(len(codes), -1)
        sums = np.add.reduceat(np.hstack([counts, known]), starts)
        features: Floats = np.log1p(np.hstack([sums, np.array(rows, np.float32)]))
        return features


def _codes(texts: Sequence[str]) -> NDArray[np.uint32]:
    return np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)


_POWERS = np.array(
    [[(lag < length) * pow(0x9E3779B1, lag + 1, 2**32) for length in _RUNS] for lag in range(max(_RUNS))], np.uint32
)


def _runs(codes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """[characters, lengths]: a hash of each run of characters that starts here, or 0 if it leaves the literal."""
    padded = np.concatenate([np.minimum(codes, ord(VARIABLE)), np.zeros(max(_RUNS), np.uint32)])
    windows = np.ndarray((len(codes), max(_RUNS)), np.uint32, padded, 0, (4, 4))
    is_within = np.logical_and.accumulate(windows, axis=1)[:, [length - 1 for length in _RUNS]]
    hashes: NDArray[np.uint32] = ((windows >> 1) @ _POWERS >> 16) * is_within
    return hashes


def _distances(texts: Sequence[str], goals: Sequence[str]) -> dict[int, int]:
    """How many clauses lie between each symbol and the goal. A clause is reached through its rarer symbols."""

    def symbols(text: str) -> set[int]:
        return {ord(character) & ~1 for character in text if END < character < VARIABLE}

    leads_to: dict[int, list[set[int]]] = defaultdict(list)
    for own in map(symbols, texts):
        for code in sorted(own)[-2:]:
            leads_to[code].append(own)
    distances: dict[int, int] = {}
    reached = symbols("".join(goals))
    for distance in range(_FURTHEST):
        distances |= dict.fromkeys(reached, distance)
        reached = {code for near in reached for own in leads_to[near] for code in own} - distances.keys()
    return distances
