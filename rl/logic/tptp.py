"""Reads TPTP's `cnf` and `fof` languages."""

import io
import itertools
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from rl.catalog.limits import MAX_FORMULA_NESTING, MAX_PROBLEM_CHARACTERS, MAX_TPTP_NAME_LENGTH
from rl.errors import InvalidInputError, brief, suggestion
from rl.logic.budget import Tick
from rl.logic.syntax import (
    EQUALS,
    Equivalence,
    Formula,
    Junction,
    Literal,
    Not,
    Quantified,
    Statement,
    Symbol,
    Term,
)

if TYPE_CHECKING:
    from lark import Lark, UnexpectedInput

Node = Any
"""A tree or a token of lark's."""

_ASSUMED = ("axiom", "hypothesis", "definition", "assumption", "lemma", "theorem", "corollary", "plain")
_ROLES = dict.fromkeys(_ASSUMED, "axiom") | {
    "conjecture": "conjecture",
    "question": "conjecture",
    "negated_conjecture": "negated_conjecture",
}
_OTHER_DIALECTS = ("tff", "thf", "tcf", "tpi")
_TOKEN_NAMES = {
    "WORD": "a name",
    "QUOTED": "a name",
    "VARIABLE": "a variable",
    "QUANTIFIER": "a quantifier",
    "CONNECTIVE": "a connective",
    "EQUALITY": "'='",
    "NOT": "'~'",
}
_TOO_DEEP = f"this is nested more than {MAX_FORMULA_NESTING} deep, which is the limit."
_MOST_STACK = 8 * MAX_FORMULA_NESTING  # No level of nesting leaves this many entries on the parser's stack.


class _Include(NamedTuple):
    file: str
    only: frozenset[str]
    token: Node


class Reader:
    """Reads problems that may include `files`, and nothing else. Each of those is parsed once."""

    def __init__(self, files: Mapping[str, str] | None = None) -> None:
        self._files = files or {}
        self._parsed: dict[str, list[Statement | _Include]] = {}
        self.included: set[str] = set()
        """The files that some problem has included so far."""

    def read(self, text: str, tick: Tick = lambda: None) -> list[Statement]:
        expanded: dict[str, list[Statement]] = {}
        size = len(text)

        def expand(entries: list[Statement | _Include], within: tuple[str, ...]) -> list[Statement]:
            nonlocal size
            statements: dict[int, Statement] = {}  # By identity, so that what is included twice counts once.
            for entry in entries:
                tick()
                if isinstance(entry, Statement):
                    statements[id(entry)] = entry
                    continue
                file = self._find(entry, within)
                if file not in expanded:
                    size += len(self._files[file])
                    _refuse_if_long(size)
                    try:
                        if file not in self._parsed:
                            self._parsed[file] = _parse(self._files[file], tick)
                        expanded[file] = expand(self._parsed[file], (*within, file))
                    except InvalidInputError as error:
                        raise InvalidInputError(f"in {brief(file)}, {error}") from None
                    self.included.add(file)
                if missing := entry.only - {each.name for each in expanded[file]}:
                    raise _error(entry.token, f"{brief(file)} has no formula named {brief(min(missing))}.")
                statements |= {id(each): each for each in expanded[file] if not entry.only or each.name in entry.only}
            return list(statements.values())

        _refuse_if_long(size)
        if statements := expand(_parse(text, tick), ()):
            return statements
        raise InvalidInputError("it has no formula. Expected TPTP text, such as fof(name, axiom, p(a)).")

    def _find(self, include: _Include, within: tuple[str, ...]) -> str:
        file = include.file
        if file not in self._files:
            hint = suggestion(file, self._files)
            raise _error(include.token, f"only a file of the same stored set can be included, not {brief(file)}.{hint}")
        if file in within:
            raise _error(include.token, f"{brief(file)} includes itself.")
        if len(within) >= MAX_FORMULA_NESTING:
            raise _error(include.token, _TOO_DEEP)
        return file


def _refuse_if_long(size: int) -> None:
    if size > MAX_PROBLEM_CHARACTERS:
        raise InvalidInputError(f"it has {size:,} characters, and the limit is {MAX_PROBLEM_CHARACTERS:,}.")


def _error(place: Node, message: str) -> InvalidInputError:
    return InvalidInputError(f"line {place.line}, column {place.column}: {message}")


@cache
def parser() -> "Lark":
    from lark import Lark  # noqa: PLC0415 (an extra)

    return Lark.open("tptp.lark", rel_to=__file__, parser="lalr")


def _parse(text: str, tick: Tick) -> list[Statement | _Include]:
    text = io.StringIO(text, newline=None).read()
    entries: list[Statement | _Include] = []
    for tree, following in itertools.pairwise(itertools.chain(_trees(text, tick), [None])):
        assert tree is not None
        written = text[tree.children[0].start_pos : following and following.children[0].start_pos]
        entries.append(_include(*tree.children) if tree.data == "include" else _statement(tree, written, tick))
    return entries


def _trees(text: str, tick: Tick) -> Iterator[Node]:
    """One for each statement, as it is finished. Together they would take hundreds of times the text's memory."""
    parsing: Any = parser().parse_interactive(text)
    from lark import Tree, UnexpectedInput  # noqa: PLC0415 (as in `parser`)

    token, stack = None, parsing.parser_state.value_stack
    try:
        for token in parsing.iter_parse():
            tick()
            if len(stack) >= _MOST_STACK:
                raise _error(token, _TOO_DEEP)
            if token.type == "DOT" and isinstance(finished := stack[0], Tree):  # The statements before this one.
                yield from finished.children
                finished.children.clear()
        yield from parsing.feed_eof(token).children
    except UnexpectedInput as error:
        raise _error(error, _explain(error, text, parsing.accepts())) from None


def _explain(error: "UnexpectedInput", text: str, accepted: set[str]) -> str:
    written = {each.name: repr(each.pattern.value) for each in parser().terminals if each.pattern.type == "str"}
    expected = " or ".join(sorted({name for each in accepted if (name := (written | _TOKEN_NAMES).get(each))}))
    if getattr(getattr(error, "token", None), "type", "") == "$END":
        return f"the text ends here, where {expected} should follow."
    rest = text[error.pos_in_stream :][:100]
    found = re.split(r"(?<=\w)\b|\s|(?<=[^\w<=>~$])|(?<=[<=>~])(?![<=>~|&])", rest, maxsplit=1)[0]
    if found in _OTHER_DIALECTS and "FOF" in accepted:
        return f"the {found} dialect is not supported. Expected cnf or fof."
    if found in ("&", "|", "=>", "<=", "<=>", "<~>", "~|", "~&") and "RPAR" in accepted:
        return f"connectives have no precedence in TPTP, so this {found!r} needs parentheses."
    return f"expected {expected}; got {brief(found)}."


def _name(token: Node) -> str:
    """'cat' is another way to write cat, and +07 to write 7."""
    if len(token) > MAX_TPTP_NAME_LENGTH:
        raise _error(token, f"this name has {len(token):,} characters, and the limit is {MAX_TPTP_NAME_LENGTH:,}.")
    if token.type == "QUOTED" and re.fullmatch(r"'[a-z][A-Za-z0-9_]*'", token):
        return str(token[1:-1])
    if token.type == "NUMBER":
        digits = token.lstrip("+-0")
        return f"-{digits}" if digits and token[0] == "-" else digits or "0"
    return str(token)


def _include(_: Node, file: Node, *only: Node) -> _Include:
    return _Include(re.sub(r"\\(.)", r"\1", file[1:-1]), frozenset(map(_name, only)), file)


def _statement(node: Node, text: str, tick: Tick) -> Statement:
    dialect, name, role, body = node.children
    if role not in _ROLES:
        hint = suggestion(role, _ROLES) or " Expected axiom or conjecture, for example."
        raise _error(role, f"the role {brief(str(role))} is not supported.{hint}")
    free: dict[str, Node] = {}
    formula = _Formulas(free, tick).formula(body, frozenset(), 0)
    if free and dialect == "fof":
        variable = next(iter(free.values()))
        hint = "A quantifier covers only the next unit, and a constant begins in lower case."
        raise _error(variable, f"no quantifier binds the variable {brief(str(variable))}. {hint}")
    return Statement(_name(name), _ROLES[role], Quantified(True, frozenset(free), formula) if free else formula, text)


class _Formulas(NamedTuple):
    """Turns trees into formulas, and notes where each free variable first occurs."""

    free: dict[str, Node]
    tick: Tick

    def formula(self, node: Node, bound: frozenset[str], depth: int) -> Formula:
        self.tick()
        first, last = node.children[0], node.children[-1]
        match node.data:
            case "atom":
                head = first.children[0]
                if head in ("$true", "$false") and len(first.children) == 1:
                    return Junction(head == "$true", ())
                if head.type in ("VARIABLE", "NUMBER", "OBJECT"):
                    raise _error(head, f"expected a predicate, which begins in lower case; got {brief(str(head))}.")
                return Literal(True, self._term(first, bound, depth))
            case "equation":
                sides = self._term(first, bound, depth) + self._term(last, bound, depth)
                return Literal(node.children[1] == "=", (EQUALS, *sides))
            case "conjunction" | "disjunction":
                parts = [self.formula(child, bound, depth) for child in node.children]
                return Junction(node.data == "conjunction", tuple(parts))
            case "binary":
                return _connect(self.formula(first, bound, depth), node.children[1], self.formula(last, bound, depth))
        if depth >= MAX_FORMULA_NESTING:
            raise _error(first, _TOO_DEEP)
        if node.data == "quantified":
            variables = frozenset(map(str, node.children[1:-1]))
            return Quantified(first == "!", variables, self.formula(last, bound | variables, depth + 1))
        inner = self.formula(last, bound, depth + 1)
        return Not(inner) if node.data == "negation" else inner

    def _term(self, root: Node, bound: frozenset[str], depth: int) -> Term:
        parts: list[Symbol | str] = []
        waiting = [(root, depth)]
        while waiting:
            node, depth = waiting.pop()
            head, *arguments = node.children
            if depth > MAX_FORMULA_NESTING:
                raise _error(head, _TOO_DEEP)
            if head.type == "DEFINED" or (head.type == "NUMBER" and not head.lstrip("+-").isdigit()):
                raise _error(head, f"{brief(str(head))} is not supported here: there is no arithmetic or other theory.")
            if head.type == "VARIABLE" and head.value not in bound:
                self.free.setdefault(head.value, head)
            parts.append(head.value if head.type == "VARIABLE" else Symbol(_name(head), len(arguments)))
            waiting += [(argument, depth + 1) for argument in reversed(arguments)]
        return tuple(parts)


def _connect(left: Formula, connective: Node, right: Formula) -> Formula:
    meanings: dict[str, Formula] = {
        "<=>": Equivalence(left, right),
        "<~>": Not(Equivalence(left, right)),
        "=>": Junction(False, (Not(left), right)),
        "<=": Junction(False, (left, Not(right))),
        "~|": Not(Junction(False, (left, right))),
        "~&": Not(Junction(True, (left, right))),
    }
    return meanings[connective.value]
