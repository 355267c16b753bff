"""Terms, clauses and formulas, and how they are written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Symbol(NamedTuple):
    """A predicate, function or constant. One name with two arities is two symbols."""

    name: str
    arity: int


EQUALS = Symbol("=", 2)

Term = tuple[Symbol | str, ...]
"""In prefix order, with variables as strings. Being flat, a term of any depth needs no recursion."""

Substitution = Mapping[str, Term]


class Literal(NamedTuple):
    positive: bool
    atom: Term


Clause = tuple[Literal, ...]


class Input(NamedTuple):
    """A clause that a proof may start from."""

    clause: Clause
    rule: str
    """`axiom`, `negated_conjecture` or `equality`."""
    source: str
    """The name of the formula or the law that it comes from."""


@dataclass(frozen=True, slots=True)
class Not:
    operand: "Formula"


@dataclass(frozen=True, slots=True)
class Junction:
    """Without parts, a conjunction is true and a disjunction false."""

    conjunctive: bool
    parts: tuple["Formula", ...]


@dataclass(frozen=True, slots=True)
class Equivalence:
    left: "Formula"
    right: "Formula"


@dataclass(frozen=True, slots=True)
class Quantified:
    universal: bool
    variables: frozenset[str]
    body: "Formula"


Formula = Literal | Not | Junction | Equivalence | Quantified


@dataclass(frozen=True, slots=True)
class Statement:
    name: str
    role: str
    """`axiom`, `conjecture` or `negated_conjecture`."""
    formula: Formula
    text: str = field(default="", compare=False)
    """As it was written."""


def variables_of(parts: Iterable[Symbol | str]) -> list[str]:
    """In the order in which they first occur."""
    return [part for part in dict.fromkeys(parts) if isinstance(part, str)]


def parts_of(clause: Clause) -> list[Symbol | str]:
    return [part for literal in clause for part in literal.atom]


def substitute(term: Term, substitution: Substitution) -> Term:
    return tuple(
        new for part in term for new in (substitution.get(part, (part,)) if isinstance(part, str) else (part,))
    )


def write_term(term: Term) -> str:
    written: list[str] = []
    for part in reversed(term):
        name, arity = (part, 0) if isinstance(part, str) else part
        arguments = [written.pop() for _ in range(arity)]
        if part == EQUALS:
            written.append(" = ".join(arguments))
        else:
            written.append(f"{name}({','.join(arguments)})" if arguments else name)
    return written[0]


def write_clause(clause: Clause) -> str:
    """As TPTP has it."""
    return " | ".join(("" if positive else "~") + write_term(atom) for positive, atom in clause) or "$false"
