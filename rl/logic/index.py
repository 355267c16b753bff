"""Path indexing (Stickel 1989): finds the few active clauses that may unify with or subsume another.

A path leads from a literal's predicate down to one of its symbols. A term has all the paths of a more general one.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Generic, TypeVar

from rl.logic.flat import VARIABLE, Signature, atom_of

_MOST_KNOWN = 500

Entry = TypeVar("Entry")

Paths = list[tuple[int, int]]
"""For each symbol of a literal, a number for its position, and one for that position with that symbol in it."""


class PathNumbers:
    """Gives paths their numbers. A literal has the same ones as its negation."""

    def __init__(self, signature: Signature) -> None:
        self._arities = signature.arities
        self._numbers: dict[tuple[int, str], int] = {}
        self._known: dict[str, Paths] = {}
        self.count = 1

    def of(self, literal: str) -> Paths:
        if (paths := self._known.get(literal)) is None:
            if len(self._known) >= _MOST_KNOWN:
                self._known.clear()
            paths = self._known[literal] = []
            waiting = [0]
            for character in atom_of(literal):
                position = waiting.pop()
                if character < VARIABLE:
                    arity = self._arities[character]
                    path = self._numbers.setdefault((position, character), self.count)
                    if path == self.count:
                        self.count += arity + 1  # The numbers after a path are its arguments' positions.
                    paths.append((position, path))
                    waiting += range(path + arity, path, -1)
        return paths


class UnificationIndex(Generic[Entry]):
    """Literals with one predicate and sign. Sets of them are the bits of an integer."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._present = 0
        self._having: dict[int, int] = defaultdict(int)

    def add(self, paths: Paths, entry: Entry) -> int:
        """Returns a handle to remove it by."""
        bit = 1 << len(self._entries)
        self._entries.append(entry)
        self._present |= bit
        for position, path in paths[1:]:
            self._having[position] |= bit
            self._having[path] |= bit
        return len(self._entries) - 1

    def remove(self, handle: int) -> None:
        self._present &= ~(1 << handle)

    def candidates(self, paths: Paths) -> Iterator[Entry]:
        """All that have no other symbol in any of these positions."""
        having, clashing = self._having.get, 0
        for position, path in paths[1:]:
            clashing |= having(position, 0) ^ having(path, 0)
        bits = f"{self._present & ~clashing:b}"[::-1]
        place = -1
        while (place := bits.find("1", place + 1)) >= 0:
            yield self._entries[place]


class SubsumptionIndex:
    """Clauses, by their sets of paths. It also finds those that would subsume if one literal had the other sign."""

    def __init__(self) -> None:
        self._paths: dict[int, frozenset[int]] = {}
        self._having: dict[int, set[int]] = defaultdict(set)
        # Each clause is filed under one path only, the rarest when it came.
        self._filed: dict[int, dict[int, frozenset[int]]] = defaultdict(dict)

    def add(self, clause: int, paths: frozenset[int]) -> None:
        self._paths[clause] = paths
        self._filed[min(paths, key=lambda path: len(self._having[path]))][clause] = paths
        for path in paths:
            self._having[path].add(clause)

    def remove(self, clause: int) -> None:
        for path in self._paths.pop(clause):
            self._having[path].remove(clause)
            self._filed[path].pop(clause, None)

    def within(self, paths: frozenset[int]) -> Iterator[int]:
        """The clauses that have no other paths."""
        for path in paths:
            if filed := self._filed.get(path):
                yield from [clause for clause, own in filed.items() if own <= paths]

    def containing(self, paths: frozenset[int]) -> set[int]:
        """The clauses that have all these paths."""
        return set.intersection(*sorted((self._having[path] for path in paths), key=len))
