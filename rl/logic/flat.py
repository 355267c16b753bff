"""Clauses as strings, with one character for each symbol or variable, in prefix order.

A search makes millions of clauses. As strings they are small, the garbage collector ignores them, and substituting,
comparing and hashing run in C. Each literal ends with `END`, and its first character holds both predicate and sign.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from rl.logic.syntax import Clause, Literal, Symbol, Term

END = "\0"
_FIRST_VARIABLE, _BANK = 0xF0000, 0x10000
VARIABLE = chr(_FIRST_VARIABLE)
"""This character and all above it are variables."""

variables_in = re.compile(f"[{VARIABLE}-\U0010ffff]").findall

Bindings = list[tuple[str, str]]
"""Replacements, to be made in turn."""


class TooLargeError(Exception):
    """A term outgrew the limit, as unification can make it do exponentially."""


class Signature:
    """The characters for a problem's symbols. Rarer symbols get higher ones, and so are greater in the ordering."""

    def __init__(self, clauses: Sequence[Clause]) -> None:
        counts = Counter(
            (part, place == 0)
            for clause in clauses
            for literal in clause
            for place, part in enumerate(literal.atom)
            if isinstance(part, Symbol)
        )
        self.codes = {key: 2 * rank for rank, (key, _) in enumerate(counts.most_common(), 1)}
        """By symbol and whether it is a predicate. A negated predicate has the odd code that follows."""
        self.symbols = {chr(code + sign): symbol for (symbol, _), code in self.codes.items() for sign in (0, 1)}
        self.arities = {character: symbol.arity for character, symbol in self.symbols.items()}

    def encode(self, clause: Clause) -> str:
        variables: dict[str, int] = {}
        codes = []
        for positive, atom in clause:
            for place, part in enumerate(atom):
                if isinstance(part, str):
                    codes.append(variables.setdefault(part, _FIRST_VARIABLE + len(variables)))
                else:
                    codes.append(self.codes[part, place == 0] + (place == 0 and not positive))
            codes.append(0)
        return "".join(map(chr, codes))

    def decode(self, text: str) -> Clause:
        return tuple(Literal(not is_negative(literal), self.decode_term(literal)) for literal in literals_of(text))

    def decode_term(self, term: str) -> Term:
        return tuple(self.symbols.get(character) or variable_name(character) for character in term)

    def term_at(self, text: str, start: int) -> str:
        arity, end = self.arities.get, start + 1
        missing = arity(text[start], 0)
        while missing:
            missing += arity(text[end], 0) - 1
            end += 1
        return text[start:end]

    def unify(self, left: str, right: str, largest: int) -> Bindings | None:
        """The most general unifier of two lists of terms."""
        bindings = []
        while left != right:
            place = 0
            while left[place] == right[place]:
                place += 1
            if left[place] < right[place]:
                left, right = right, left
            variable = left[place]
            if variable < VARIABLE:
                return None
            term = self.term_at(right, place)
            if variable in term:
                return None
            bindings.append((variable, term))
            left, right = left[place + 1 :].replace(variable, term), right[place + len(term) :].replace(variable, term)
            if len(left) > largest or len(right) > largest:
                raise TooLargeError
        return bindings

    def match(self, pattern: str, target: str) -> dict[str, str] | None:
        """Values for the pattern's variables that make it the target."""
        values: dict[str, str] = {}
        place = 0
        for character in pattern:
            if character >= VARIABLE:
                term = self.term_at(target, place)
                if values.setdefault(character, term) != term:
                    return None
                place += len(term)
            elif character == target[place]:
                place += 1
            else:
                return None
        return values


def variable_name(character: str) -> str:
    return f"X{ord(character) - _FIRST_VARIABLE + 1}"


def literals_of(text: str) -> list[str]:
    return text.split(END)[:-1]


def clause_of(literals: Iterable[str]) -> str:
    return END.join([*literals, ""])


def is_negative(literal: str) -> bool:
    return ord(literal[0]) % 2 == 1


def negate(literal: str) -> str:
    return chr(ord(literal[0]) ^ 1) + literal[1:]


def atom_of(literal: str) -> str:
    return chr(ord(literal[0]) & ~1) + literal[1:]


def apart(text: str) -> str:
    """With variables that no stored clause has."""
    return text.translate({ord(variable): ord(variable) + _BANK for variable in variables_in(text)})


def bind(text: str, bindings: Bindings, largest: int) -> str:
    for variable, term in bindings:
        text = text.replace(variable, term)
        if len(text) > largest:
            raise TooLargeError
    return text


def instantiate(text: str, values: dict[str, str]) -> str:
    return text.translate(str.maketrans(values))


def merge(text: str) -> str:
    """Each literal once, and in order."""
    return clause_of(sorted(set(literals_of(text))))


def renaming(text: str) -> dict[int, int]:
    """A table that numbers the variables in the order in which they first occur."""
    return {ord(variable): code for code, variable in enumerate(dict.fromkeys(variables_in(text)), _FIRST_VARIABLE)}


def canonical(text: str) -> str:
    """Equal for most clauses that differ only in the order of literals and the names of variables."""
    text = merge(text)
    table = renaming(text)
    return text.translate(table) if table else text
