"""From a problem to its status and a checked proof, within a budget."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rl.catalog.limits import MAX_PROVER_BYTES
from rl.logic.budget import OutOfResourcesError, Tick
from rl.logic.checker import Step, check
from rl.logic.clausify import Problem, clausify
from rl.logic.derivation import Derivation
from rl.logic.features import FEATURES, Features, Floats
from rl.logic.flat import Signature, TooLargeError
from rl.logic.ordering import downwards, forwards
from rl.logic.saturation import Saturation
from rl.logic.selection import Passive, Ranking
from rl.logic.syntax import Input, write_clause, write_term
from rl.logic.tptp import Reader

Guidance = Callable[[Floats], Floats]
"""From [clauses, features] to [clauses]. The clause with the highest score is chosen."""

Turns = Sequence[str]
"""Who chooses each clause, in a cycle: `age`, `weight` or `guidance`."""

TURNS: dict[str, Turns] = {
    "age": ["age"],
    "weight": ["weight"],
    "mix": ["weight"] * 5 + ["age"],
    # The turns of age keep the search complete, whatever the guidance does.
    "learned": ["guidance"] * 8 + ["weight", "age"],
}

SEARCHES = (forwards, downwards)

Examples = tuple[Floats, NDArray[np.bool_]]


def _no_examples() -> Examples:
    return np.zeros((0, len(FEATURES)), np.float32), np.zeros(0, bool)


@dataclass(frozen=True)
class Result:
    status: str
    """An SZS name."""
    steps: int
    """How many clauses were selected."""
    proof: Sequence[Step] = ()
    examples: Callable[[], Examples] = _no_examples
    """The features of the clauses that the successful search selected, and whether the proof uses each."""

    @property
    def is_decided(self) -> bool:
        return self.status != "ResourceOut"

    def to_json(self) -> dict[str, Any]:
        return {"status": self.status, "proof": [_write(*each) for each in enumerate(self.proof)], "steps": self.steps}


def solve(
    text: str,
    guidance: Guidance | None = None,
    *,
    reader: Reader | None = None,
    turns: Turns | None = None,
    max_steps: float = math.inf,
    max_bytes: int = MAX_PROVER_BYTES,
    tick: Tick = lambda: None,
) -> Result:
    """`prove`, for TPTP text. The time includes reading it."""
    try:
        problem = clausify((reader or Reader()).read(text, tick), tick)
    except OutOfResourcesError:
        return Result("ResourceOut", 0)
    return prove(problem, guidance, turns=turns, max_steps=max_steps, max_bytes=max_bytes, tick=tick)


def prove(
    problem: Problem,
    guidance: Guidance | None = None,
    *,
    turns: Turns | None = None,
    max_steps: float = math.inf,
    max_bytes: int = MAX_PROVER_BYTES,
    tick: Tick = lambda: None,
) -> Result:
    """The searches share the work evenly. Only `tick` can make two runs differ."""
    searches: list[Saturation] = []

    def steps() -> int:
        return sum(len(search.selected) for search in searches)

    with suppress(OutOfResourcesError, TooLargeError):
        start = _Start(_without_pure(problem.inputs), guidance, turns or TURNS["learned" if guidance else "mix"], tick)
        searches += [start.search(number, max_bytes // len(SEARCHES)) for number in range(len(SEARCHES))]
        while True:
            for number, search in enumerate(searches):
                if search.empty_clause is not None:
                    proof = start.proof(search, search.empty_clause)
                    check(proof, problem.inputs, tick)
                    status = "Theorem" if problem.has_conjecture else "Unsatisfiable"
                    return Result(status, steps(), proof, lambda: start.examples(search, number))  # noqa: B023
                if search.is_exhausted and search.is_complete:
                    return Result("CounterSatisfiable" if problem.has_conjecture else "Satisfiable", steps())
            going = [search for search in searches if not search.is_exhausted]
            if not going or steps() >= max_steps:
                break
            min(going, key=lambda search: search.work).step()
    return Result("ResourceOut", steps())


class _Start:
    """What the searches of one problem share."""

    def __init__(self, inputs: list[Input], guidance: Guidance | None, turns: Turns, tick: Tick) -> None:
        self._inputs, self._guidance, self._turns, self._tick = inputs, guidance, turns, tick
        self._signature = Signature([given.clause for given in inputs])
        self._texts = []
        for given in inputs:
            tick()
            self._texts.append(self._signature.encode(given.clause))

    @cached_property
    def _features(self) -> Features:
        return Features(self._inputs, self._texts, self._signature)

    def search(self, number: int, max_bytes: int) -> Saturation:
        derivation = Derivation(self._inputs, self._signature)

        def by_guidance(clauses: range) -> list[float]:
            assert self._guidance
            keys: list[float] = (-self._guidance(self._features.of(clauses, derivation, number))).tolist()
            return keys

        rankings: dict[str, Ranking] = {
            "age": lambda clauses: clauses,
            "weight": lambda clauses: [len(derivation.texts[clause]) for clause in clauses],
            "guidance": by_guidance,
        }
        passive = Passive([rankings[turn] for turn in self._turns])
        return Saturation(self._texts, derivation, self._signature, SEARCHES[number], passive, self._tick, max_bytes)

    def proof(self, search: Saturation, empty_clause: int) -> list[Step]:
        places = {clause: place for place, clause in enumerate(search.derivation.ancestry(empty_clause))}
        proof = []
        for clause in places:
            self._tick()
            proof.append(search.derivation.step(clause, places))
        return proof

    def examples(self, search: Saturation, number: int) -> Examples:
        assert search.empty_clause is not None
        if not search.selected:
            return _no_examples()
        is_used = np.isin(search.selected, search.derivation.ancestry(search.empty_clause))
        return self._features.of(search.selected, search.derivation, number), is_used


def _without_pure(inputs: list[Input]) -> list[Input]:
    """If a predicate has one sign only, a model can satisfy all its clauses, so no proof needs them."""
    holders: dict[tuple[bool, Any], list[int]] = {}
    for place, given in enumerate(inputs):
        for positive, atom in given.clause:
            holders.setdefault((positive, atom[0]), []).append(place)
    counts = Counter({key: len(places) for key, places in holders.items()})
    pure = [(positive, predicate) for positive, predicate in holders if not counts[not positive, predicate]]
    dropped: set[int] = set()
    while pure:
        for place in set(holders.get(pure.pop(), ())) - dropped:
            dropped.add(place)
            for positive, atom in inputs[place].clause:
                counts[positive, atom[0]] -= 1
                if not counts[positive, atom[0]]:
                    pure.append((not positive, atom[0]))
    return [given for place, given in enumerate(inputs) if place not in dropped]


def _write(place: int, step: Step) -> dict[str, Any]:
    written = {"id": place, "clause": write_clause(step.clause), "rule": step.rule, "parents": list(step.parents)}
    if not step.parents:
        return written | {"source": step.source}
    substitutions = [
        {variable: write_term(term) for variable, term in substitution.items() if term != (variable,)}
        for substitution in step.substitutions
    ]
    return written | {"substitutions": substitutions}
