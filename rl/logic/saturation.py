"""The given-clause loop, in which only active clauses simplify or are simplified (as in DISCOUNT and E).

    take a waiting clause, and simplify it by the active ones; drop it if it is a tautology or subsumed
    remove the active clauses that it subsumes
    make it active, and let its factors and its resolvents with active clauses wait

The empty clause refutes the input. If nothing waits, and nothing was dropped for its size, the input has a model.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rl.logic.budget import OutOfResourcesError, Tick
from rl.logic.derivation import CONDENSED, CUT, FACTORED, INPUT, RESOLVED, Derivation, Origin, without
from rl.logic.flat import (
    END,
    Signature,
    TooLargeError,
    apart,
    bind,
    canonical,
    instantiate,
    is_negative,
    literals_of,
    negate,
)
from rl.logic.index import PathNumbers, SubsumptionIndex, UnificationIndex
from rl.logic.ordering import Eligible
from rl.logic.selection import Passive
from rl.logic.subsumption import Target, condensation

_MOST_GROWTH = 1000
_BATCH_CHARACTERS = 2**18


class _Partner(NamedTuple):
    """An eligible literal of an active clause."""

    clause: int
    place: int
    arguments: str
    rest: str


class _Active(NamedTuple):
    literals: list[str]
    heads: frozenset[str]
    entries: list[tuple[UnificationIndex[_Partner], int]]


class Saturation:
    def __init__(
        self,
        texts: Sequence[str],
        derivation: Derivation,
        signature: Signature,
        eligible: Eligible,
        passive: Passive,
        tick: Tick,
        most_bytes: int,
    ) -> None:
        self.derivation, self._signature, self._eligible = derivation, signature, eligible
        self._passive, self._tick, self._bytes_left = passive, tick, most_bytes
        self._largest = max(map(len, texts), default=0) + _MOST_GROWTH
        self._seen: set[str] = set()
        self._active: dict[int, _Active] = {}
        self._paths, self._subsumers = PathNumbers(signature), SubsumptionIndex()
        self._partners: dict[str, UnificationIndex[_Partner]] = defaultdict(UnificationIndex)
        self._units: dict[str, UnificationIndex[_Partner]] = defaultdict(UnificationIndex)
        self._unranked = 0
        self.selected: list[int] = []
        """The clauses that were taken and not dropped, as they were while they waited."""
        self.empty_clause: int | None = None
        self.is_complete = True
        self.work = 0
        """Roughly in microseconds, but the same in every run."""
        for place, text in enumerate(texts):
            tick()
            self._keep(text, (INPUT, place, place, None, None))
        self._rank_new()

    @property
    def is_exhausted(self) -> bool:
        return not self._passive

    def step(self) -> None:
        """Make one more clause active, unless none is left."""
        while self._passive:
            self._tick()
            taken = self._passive.take()
            given = self._simplify(taken)
            self._unranked = len(self.derivation.texts)  # Its simpler forms never wait.
            if given is not None:
                self.selected.append(taken)
                if self.empty_clause is None:
                    self._activate(given)
                    self._rank_new()
                self._passive.end_turn()
                return

    def _simplify(self, clause: int) -> int | None:
        """What is left of it, unless it is redundant."""
        text = self.derivation.texts[clause]
        while literals := literals_of(text):
            self._tick()
            self.work += 20 + 2 * len(text)
            if not set(literals).isdisjoint(map(negate, literals)):
                return None
            target, heads = Target(literals, self._signature, self._tick), {literal[0] for literal in literals}
            origin: Origin | None = None
            for other in self._subsumers.within(self._paths_of(literals)):
                active = self._active[other]
                self.work += 3
                if len(active.heads - heads) <= 1 and (found := target.under(active.literals)):
                    if found.cut is None:
                        return None
                    text, origin = without(literals, found.cut), (CUT, clause, other, found.cut, found.values)
                    break
            if not origin:
                if not (values := condensation(literals, self._signature)):
                    return clause
                text, origin = instantiate(text, values), (CONDENSED, clause, clause, None, values)
            text = canonical(text)
            clause = self._record(text, origin)
        return clause

    def _activate(self, given: int) -> None:
        text = self.derivation.texts[given]
        literals, renamed = literals_of(text), literals_of(apart(text))
        paths = self._paths_of(literals)
        active = _Active(literals, frozenset(literal[0] for literal in literals), [])
        self._simplify_others(given, active, paths)
        self._active[given] = active
        self._subsumers.add(given, paths)
        self._spend(2000 + len(text) * (400 + len(self.selected) // 100))
        self.work += 100
        for place in self._eligible(literals):
            literal = literals[place]
            partner = _Partner(given, place, literal[1:], without(literals, place))
            self._spend(4 * len(text))
            for indexes in (self._partners, self._units) if len(literals) == 1 else (self._partners,):
                active.entries.append((indexes[literal[0]], indexes[literal[0]].add(self._paths.of(literal), partner)))
            if not is_negative(literal):
                self._factor(given, literals, place)
            self._resolve(given, renamed, place, self._partners)

    def _simplify_others(self, given: int, simplifier: _Active, paths: frozenset[int]) -> None:
        for clause in sorted(self._subsumers.containing(paths)):
            literals, heads, entries = self._active[clause]
            self.work += 1
            if len(simplifier.literals) > len(literals) or len(simplifier.heads - heads) > 1:
                continue
            self.work += 10
            if found := Target(literals, self._signature, self._tick).under(simplifier.literals):
                del self._active[clause]
                self._subsumers.remove(clause)
                for index, handle in entries:
                    index.remove(handle)
                if found.cut is not None:
                    self._keep(canonical(without(literals, found.cut)), (CUT, clause, given, found.cut, found.values))

    def _factor(self, given: int, literals: list[str], place: int) -> None:
        literal, text = literals[place], self.derivation.texts[given]
        for other_place, other in enumerate(literals):
            if other[0] == literal[0] and other_place != place:
                self._infer(literal[1:], other[1:], text, (FACTORED, given, given, place, other_place))

    def _resolve(
        self, given: int, renamed: list[str], place: int, indexes: dict[str, UnificationIndex[_Partner]]
    ) -> None:
        literal = renamed[place]
        if index := indexes.get(negate(literal[0])):
            arguments, rest = literal[1:], without(renamed, place)
            for clause, other_place, others, other_rest in index.candidates(self._paths.of(literal)):
                self._infer(arguments, others, rest + other_rest, (RESOLVED, given, clause, place, other_place))

    def _infer(self, left: str, right: str, conclusion: str, origin: Origin) -> None:
        self._tick()
        self.work += 10
        try:
            if (bindings := self._signature.unify(left, right, self._largest)) is None:
                return
            if len(text := canonical(bind(conclusion, bindings, self._largest))) > self._largest:
                raise TooLargeError
        except TooLargeError:
            self.is_complete = False
        else:
            self._keep(text, origin)

    def _keep(self, text: str, origin: Origin) -> None:
        if text not in self._seen and self.empty_clause is None:
            self._seen.add(text)
            clause = self._record(text, origin)
            if text.count(END) == 1:  # A unit that contradicts an active one ends the search, without waiting its turn.
                self._resolve(clause, [apart(text[:-1])], 0, self._units)

    def _record(self, text: str, origin: Origin) -> int:
        self._spend(700 + 4 * len(text))
        self.work += 5 + len(text) // 4
        clause = self.derivation.add(text, origin)
        if not text:
            self.empty_clause = clause
        return clause

    def _rank_new(self) -> None:
        count, batch = len(self.derivation.texts), _BATCH_CHARACTERS // self._largest
        for first in range(self._unranked, count, batch) if self.empty_clause is None else ():
            self._tick()
            self._passive.add(range(first, min(first + batch, count)))
        self._unranked = count

    def _paths_of(self, literals: list[str]) -> frozenset[int]:
        return frozenset([path for literal in literals for _, path in self._paths.of(literal)])

    def _spend(self, size: int) -> None:
        """Memory is estimated, not measured, so that it runs out at the same step in every run."""
        self._bytes_left -= size
        if self._bytes_left < 100 * self._paths.count:
            raise OutOfResourcesError
