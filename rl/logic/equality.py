"""Equality, as axioms."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence

from rl.catalog.limits import MAX_CLAUSAL_SIZE
from rl.errors import InvalidInputError
from rl.logic.syntax import EQUALS, Clause, Literal, Symbol, Term


def equality_axioms(clauses: Sequence[Clause], symbols: Collection[Symbol]) -> Iterator[tuple[str, Clause]]:
    """The laws that the clauses need, by name.

    `symbols` are the problem's own. Invented ones need no laws: these could have been added before they were.
    """
    literals = [literal for clause in clauses for literal in clause]
    signs = {positive for positive, atom in literals if atom[0] == EQUALS}
    x, y, z = ("X1",), ("X2",), ("X3",)
    if signs:
        yield "reflexivity", (_equal(x, x),)
    if True not in signs:
        return  # If nothing makes two terms equal, a model can keep them all apart.
    yield "symmetry", (_differ(x, y), _equal(y, x))
    yield "transitivity", (_differ(x, y), _differ(y, z), _equal(x, z))
    predicates = {atom[0] for _, atom in literals} - {EQUALS}
    functions = {part for _, atom in literals for part in atom[1:]}
    for symbol in symbols:
        others = [f"X{index + 2}" for index in range(1, symbol.arity)]
        for place in range(symbol.arity):
            before: Term = (symbol, *others[:place], *x, *others[place:])
            after: Term = (symbol, *others[:place], *y, *others[place:])
            if symbol in predicates:
                yield "congruence", (_differ(x, y), Literal(False, before), Literal(True, after))
            if symbol in functions:
                yield "congruence", (_differ(x, y), _equal(before, after))
    # In TPTP, integers and "quoted objects" stand for themselves.
    distinct = [symbol for symbol in symbols if symbol.name[0] in '"-0123456789']
    if 3 * math.comb(len(distinct), 2) > MAX_CLAUSAL_SIZE:  # Each such law has three symbols.
        raise InvalidInputError(
            f'it has equations and {len(distinct):,} integers or "objects". Saying that each pair differs would take '
            f"more than {MAX_CLAUSAL_SIZE:,} symbols, which is the limit."
        )
    for one, other in itertools.combinations(distinct, 2):
        yield "distinctness", (_differ((one,), (other,)),)


def _equal(left: Term, right: Term) -> Literal:
    return Literal(True, (EQUALS, *left, *right))


def _differ(left: Term, right: Term) -> Literal:
    return Literal(False, (EQUALS, *left, *right))
