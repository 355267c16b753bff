"""Formulas into clauses that are satisfiable just when they are (Nonnengart and Weidenbach 2001).

    push negations inwards, and name each operand of an equivalence that holds another one
    push quantifiers inwards, so that Skolem functions take few arguments
    replace existential variables with Skolem terms
    multiply disjunctions out, but name a part where that would make many clauses

The names keep the number of clauses linear in the size of the formula.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rl.catalog.limits import MAX_CLAUSAL_SIZE, MAX_CLAUSE_SIZE, MAX_PROBLEM_SYMBOLS
from rl.errors import InvalidInputError
from rl.logic.budget import Tick
from rl.logic.equality import equality_axioms
from rl.logic.syntax import (
    Clause,
    Equivalence,
    Formula,
    Input,
    Junction,
    Literal,
    Not,
    Quantified,
    Statement,
    Symbol,
    Term,
    parts_of,
    substitute,
    variables_of,
)

_MOST_PRODUCT = 16
_SIGNS = (True, False)


class Problem(NamedTuple):
    inputs: list[Input]
    has_conjecture: bool


def clausify(statements: Sequence[Statement], tick: Tick = lambda: None) -> Problem:
    """Several conjectures must all hold."""
    conjectures = [each for each in statements if each.role == "conjecture"]
    assumed = [each for each in statements if each.role != "conjecture"]
    if conjectures:
        denial = Not(Junction(True, tuple(each.formula for each in conjectures)))
        name = conjectures[0].name if len(conjectures) == 1 else "conjectures"
        assumed.append(Statement(name, "negated_conjecture", denial))
    symbols = dict.fromkeys(
        part
        for statement in statements
        for node in _walk(statement.formula)
        if isinstance(node, Literal)
        for part in node.atom
        if isinstance(part, Symbol)
    )
    clausifier = _Clausifier({symbol.name for symbol in symbols}, tick)
    inputs = [Input(clause, each.role, each.name) for each in assumed for clause in clausifier.clausify(each.formula)]
    for law, clause in equality_axioms([each.clause for each in inputs], symbols):
        inputs.append(Input(clausifier.count(clause), "equality", law))
    _refuse_above(MAX_PROBLEM_SYMBOLS, len(symbols) + clausifier.invented, "different symbols")
    return Problem(inputs, bool(conjectures))


def _refuse_above(limit: int, amount: int, what: str) -> None:
    if amount > limit:
        raise InvalidInputError(f"as clauses it has more than {limit:,} {what}, which is the limit.")


def _walk(formula: Formula) -> Iterator[Formula]:
    waiting = [formula]
    while waiting:
        yield (node := waiting.pop())
        match node:
            case Not(inner) | Quantified(body=inner):
                waiting.append(inner)
            case Junction(parts=parts):
                waiting += reversed(parts)
            case Equivalence(left, right):
                waiting += (right, left)


@dataclass(frozen=True, slots=True)
class _Normal:
    """A formula in negation normal form: a literal, or else a junction of parts under any `bound` variables.

    The variables are universal if it is `conjunctive`, and existential if not.
    """

    free: frozenset[str]
    literal: Literal | None = None
    conjunctive: bool = True
    parts: tuple["_Normal", ...] = ()
    bound: frozenset[str] = frozenset()

    def is_junction(self, conjunctive: bool) -> bool:
        return not self.literal and not self.bound and self.conjunctive == conjunctive


def _leaf(positive: bool, atom: Term) -> _Normal:
    return _Normal(frozenset(variables_of(atom)), Literal(positive, atom))


def _join(conjunctive: bool, parts: Sequence[_Normal]) -> _Normal:
    """Flattens, and simplifies true and false away."""
    flat = [each for part in parts for each in (part.parts if part.is_junction(conjunctive) else [part])]
    for part in flat:
        if len(flat) == 1 or not (part.literal or part.parts):
            return part
    return _Normal(frozenset().union(*(part.free for part in flat)), None, conjunctive, tuple(flat))


def _quantify(universal: bool, variables: frozenset[str], body: _Normal) -> _Normal:
    """With the narrowest scope."""
    variables &= body.free
    if not variables:
        return body
    if body.is_junction(universal):
        return _join(universal, [_quantify(universal, variables, part) for part in body.parts])
    if body.is_junction(not universal) and len(groups := _linked(body.parts, variables)) > 1:
        return _join(not universal, [_quantify(universal, variables, _join(not universal, each)) for each in groups])
    if body.bound and body.conjunctive == universal:
        variables, body = variables | body.bound, body.parts[0]
    return _Normal(body.free - variables, None, universal, (body,), variables)


def _linked(parts: Sequence[_Normal], variables: frozenset[str]) -> list[list[_Normal]]:
    """The parts, in groups that share none of the variables."""
    leaders = list(range(len(parts)))
    first_use: dict[str, int] = {}

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for index, part in enumerate(parts):
        for variable in part.free & variables:
            leaders[leader(index)] = leader(first_use.setdefault(variable, index))
    groups: dict[int, list[_Normal]] = {}
    for index, part in enumerate(parts):
        groups.setdefault(leader(index), []).append(part)
    return list(groups.values())


class _Clausifier:
    def __init__(self, taken: set[str], tick: Tick) -> None:
        self._taken, self._tick = taken, tick
        self._variables = (f"V{number}" for number in itertools.count())
        self._names: dict[int, Formula] = {}
        self._undefined: list[tuple[Term, Formula]] = []
        self._definitions: list[Clause] = []
        self._size = self._built = self.invented = 0

    def clausify(self, formula: Formula) -> list[Clause]:
        clauses = self._clauses(self._normalise(formula, True), {})
        while self._undefined:
            name, meaning = self._undefined.pop()
            for positive in _SIGNS:
                implication = _join(False, [_leaf(not positive, name), self._normalise(meaning, positive)])
                clauses += self._clauses(_quantify(True, implication.free, implication), {})
        clauses += self._definitions
        self._definitions = []
        return [self.count(_tidy(clause)) for clause in clauses]

    def count(self, clause: Clause) -> Clause:
        self._tick()
        size = sum(len(literal.atom) for literal in clause)
        self._size += size
        _refuse_above(MAX_CLAUSE_SIZE, size, "symbols and variables in one clause")
        _refuse_above(MAX_CLAUSAL_SIZE, self._size, "symbols and variables in all")
        return clause

    def _will_build(self, size: int) -> None:
        """Skolem terms can square a formula's size, long before any clause is whole."""
        self._built += size
        _refuse_above(MAX_CLAUSAL_SIZE, self._built, "symbols and variables in all")

    def _invent(self, prefix: str, arguments: Sequence[str]) -> Term:
        self._will_build(len(arguments))
        self.invented += 1
        name = f"{prefix}{self.invented}"
        while name in self._taken:
            name += "_"
        return (Symbol(name, len(arguments)), *arguments)

    def _normalise(self, formula: Formula, positive: bool) -> _Normal:
        self._tick()
        while isinstance(formula, Not):
            formula, positive = formula.operand, not positive
        match formula:
            case Literal(sign, atom):
                return _leaf(sign == positive, atom)
            case Junction(conjunctive, parts):
                return _join(conjunctive == positive, [self._normalise(part, positive) for part in parts])
            case Quantified(universal, variables, body):
                inner = self._normalise(body, positive)
                self._tick()  # Each of many nested quantifiers walks the whole body again.
                return _quantify(universal == positive, variables, inner)
            case Equivalence():
                left, right = self._operand(formula.left), self._operand(formula.right)
                cases = [[self._normalise(left, not sign), self._normalise(right, sign == positive)] for sign in _SIGNS]
                return _join(True, [_join(False, case) for case in cases])

    def _operand(self, formula: Formula) -> Formula:
        """An equivalence uses each operand twice, so nesting would double the clauses at each level."""
        if id(formula) not in self._names:
            self._names[id(formula)] = formula
            if any(isinstance(node, Equivalence) for node in _walk(formula)):
                name = self._invent("def", sorted(self._free(formula)))
                self._names[id(formula)] = Literal(True, name)
                self._undefined.append((name, formula))
        return self._names[id(formula)]

    def _free(self, formula: Formula) -> set[str]:
        self._tick()
        while isinstance(formula, Not):
            formula = formula.operand
        match formula:
            case Literal(atom=atom):
                return set(variables_of(atom))
            case Junction(parts=parts):
                return set().union(*[self._free(part) for part in parts])
            case Quantified(_, variables, body):
                return self._free(body) - variables
            case Equivalence(left, right):
                return self._free(left) | self._free(right)

    def _clauses(self, formula: _Normal, values: dict[str, Term]) -> list[Clause]:
        """`values` has a fresh variable or a Skolem term for each variable in scope."""
        self._tick()
        if formula.literal:
            atom = formula.literal.atom
            self._will_build(sum(len(values[part]) if isinstance(part, str) else 1 for part in atom))
            return [(Literal(formula.literal.positive, substitute(atom, values)),)]
        if formula.bound:
            outer = _depends_on(formula, values)
            values = {variable: values[variable] for variable in formula.free} | {
                variable: (next(self._variables),) if formula.conjunctive else self._invent("sk", outer)
                for variable in sorted(formula.bound)
            }
            return self._clauses(formula.parts[0], values)
        factors, product = [], 1
        for part in formula.parts:
            clauses = self._clauses(part, values)
            if not formula.conjunctive and len(clauses) > 1 and product * len(clauses) > _MOST_PRODUCT:
                name = self._invent("def", _depends_on(part, values))
                self._definitions += [(Literal(False, name), *clause) for clause in clauses]
                clauses = [(Literal(True, name),)]
            factors.append(clauses)
            product *= 1 if formula.conjunctive else len(clauses)
        if formula.conjunctive:
            return list(itertools.chain(*factors))
        return [tuple(itertools.chain(*choice)) for choice in itertools.product(*factors)]


def _depends_on(formula: _Normal, values: dict[str, Term]) -> list[str]:
    return variables_of(part for variable in sorted(formula.free) for part in values[variable])


def _tidy(clause: Clause) -> Clause:
    """No literal twice, and variables named X1, X2, ..."""
    names = {variable: (f"X{index}",) for index, variable in enumerate(variables_of(parts_of(clause)), 1)}
    return tuple(Literal(positive, substitute(atom, names)) for positive, atom in dict.fromkeys(clause))
