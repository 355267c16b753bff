"""Every clause that a search has made, with where it came from."""

from collections.abc import Sequence
from typing import Any

from rl.catalog.limits import MAX_PROOF_SIZE
from rl.logic.checker import Step
from rl.logic.flat import (
    Signature,
    apart,
    bind,
    clause_of,
    instantiate,
    literals_of,
    merge,
    renaming,
    variable_name,
    variables_in,
)
from rl.logic.syntax import Input

INPUT, RESOLVED, FACTORED, CUT, CONDENSED = range(5)

Origin = tuple[int, int, int, Any, Any]
"""The inference, two parents (twice the same if it has one), and two details that let it be made again:

    INPUT                 the input's place, in place of the parents
    RESOLVED, FACTORED    the places of the two literals that were unified
    CUT, CONDENSED        the place of the literal that the first parent lost, and values for the second's variables
"""


class Derivation:
    """A clause is a place in these lists, so its number is also its age."""

    def __init__(self, inputs: Sequence[Input], signature: Signature) -> None:
        self._inputs, self._signature = inputs, signature
        self._room_in_proof = MAX_PROOF_SIZE
        self.texts: list[str] = []
        self.origins: list[Origin] = []
        self.depths: list[int] = []
        self.goal_shares: list[float] = []
        """1 for the negated conjecture, 0 for axioms, and the mean of its parents' for any other clause."""

    def add(self, text: str, origin: Origin) -> int:
        inference, first, second, _, _ = origin
        self.texts.append(text)
        self.origins.append(origin)
        if inference == INPUT:
            self.depths.append(0)
            self.goal_shares.append(float(self._inputs[first].rule == "negated_conjecture"))
        else:
            self.depths.append(max(self.depths[first], self.depths[second]) + 1)
            self.goal_shares.append((self.goal_shares[first] + self.goal_shares[second]) / 2)
        return len(self.texts) - 1

    def ancestry(self, clause: int) -> list[int]:
        """The clause and all that it rests on, oldest first."""
        found, waiting = set(), [clause]
        while waiting:
            if (clause := waiting.pop()) not in found:
                found.add(clause)
                inference, first, second, _, _ = self.origins[clause]
                waiting += () if inference == INPUT else (first, second)
        return sorted(found)

    def step(self, clause: int, places: dict[int, int]) -> Step:
        """`places` says where in the proof each clause is."""
        inference, first, second, _, _ = self.origins[clause]
        if inference == INPUT:
            given = self._inputs[first]
            return Step(given.clause, given.rule, source=given.source)
        conclusion, instances = self._infer_again(self.origins[clause])
        # Variables that the conclusion lacks take the numbers after its own.
        names = renaming(merge(conclusion) + "".join(term for values in instances for term in values.values()))
        decode = self._signature.decode_term
        substitutions = tuple(
            {variable_name(variable): decode(term.translate(names)) for variable, term in values.items()}
            for values in instances
        )
        parents = (places[first], places[second])[: len(instances)]
        rule = "resolution" if len(parents) == 2 else "factoring"
        return Step(self._signature.decode(self.texts[clause]), rule, parents, substitutions)

    def _infer_again(self, origin: Origin) -> tuple[str, list[dict[str, str]]]:
        """The conclusion before it was tidied, and the value of each variable of each parent."""
        inference, first, second, one, other = origin
        text, partner = self.texts[first], self.texts[second]
        unchanged = {variable: variable for variable in variables_in(text)}
        if inference == CUT:
            return without(literals_of(text), one), [unchanged, other]
        if inference == CONDENSED:
            return instantiate(text, other), [unchanged | other]
        literals, partners = literals_of(apart(text) if inference == RESOLVED else text), literals_of(partner)
        bindings = self._signature.unify(literals[one][1:], partners[other][1:], MAX_PROOF_SIZE)
        assert bindings is not None

        def write(terms: str) -> str:
            """A unifier that is small as a chain of bindings can be exponentially large once it is written out."""
            written = bind(terms, bindings, self._room_in_proof)
            self._room_in_proof -= len(written)
            return written

        if inference == FACTORED:
            return write(text), [{each: write(each) for each in unchanged}]
        return write(without(literals, one) + without(partners, other)), [
            {variable: write(apart(variable)) for variable in unchanged},
            {variable: write(variable) for variable in variables_in(partner)},
        ]


def without(literals: list[str], place: int) -> str:
    return clause_of(literals[:place] + literals[place + 1 :])
