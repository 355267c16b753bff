"""When one clause makes another redundant, or lets it lose a literal."""

from collections.abc import Sequence
from typing import NamedTuple

from rl.logic.budget import Tick
from rl.logic.flat import Signature, clause_of, instantiate, literals_of, negate, variables_in

_MOST_TRIES = 2000
"""Subsumption is NP-complete, and to miss a case of it costs only time."""
_MOST_CONDENSED = 30


class Subsumption(NamedTuple):
    values: dict[str, str]
    cut: int | None
    """If one literal matched with the other sign, the place of the target's literal that resolves away."""


class Target:
    """A clause that others may subsume. Each of their literals must match a different one of its own."""

    def __init__(self, literals: Sequence[str], signature: Signature, tick: Tick) -> None:
        self._size, self._match, self._tick = len(literals), signature.match, tick
        self._by_head: dict[str, list[tuple[int, bool, str]]] = {}
        for place, literal in enumerate(literals):
            for is_cut, each in (False, literal), (True, negate(literal)):
                self._by_head.setdefault(each[0], []).append((place, is_cut, each))
        self._matches: dict[str, list[tuple[int, bool, dict[str, str]]]] = {}

    def under(self, literals: Sequence[str]) -> Subsumption | None:
        if len(literals) > self._size:
            return None
        choices = []
        for literal in literals:
            if (matches := self._matches.get(literal)) is None:
                self._tick()
                matches = self._matches[literal] = [
                    (place, is_cut, values)
                    for place, is_cut, own in self._by_head.get(literal[0], ())
                    if (values := self._match(literal, own)) is not None
                ]
            if not matches:
                return None
            choices.append(matches)
        choices.sort(key=len)
        waiting: list[tuple[int, int, int | None, dict[str, str]]] = [(0, 0, None, {})]
        tries = -len(choices)
        while waiting and tries < _MOST_TRIES:
            done, used, cut, known = waiting.pop()
            if done == len(choices):
                return Subsumption(known, cut)
            tries += len(choices[done])
            for place, is_cut, values in choices[done]:
                if not (used >> place & 1 or (is_cut and cut is not None)):
                    merged = values | known
                    if values.items() <= merged.items():
                        waiting.append((done + 1, used | 1 << place, place if is_cut else cut, merged))
        self._tick()
        return None


def condensation(literals: Sequence[str], signature: Signature) -> dict[str, str] | None:
    """Values that map the clause onto a part of itself, which then says the same."""
    if len(literals) > _MOST_CONDENSED:
        return None
    for literal in filter(variables_in, literals):
        for other in literals:
            values = other[0] == literal[0] and other != literal and signature.match(literal, other)
            if values and set(literals_of(instantiate(clause_of(literals), values))) < set(literals):
                return values
    return None
