"""Generated theorems, as TPTP text. Each is true by construction, and higher levels need longer proofs."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from random import Random

LEVELS = range(1, 6)


def _problem(random: Random, axioms: Sequence[str], conjecture: str) -> str:
    shuffled = random.sample(axioms, len(axioms))
    lines = [f"fof(a{number}, axiom, {axiom})." for number, axiom in enumerate(shuffled, 1)]
    return "\n".join([*lines, f"fof(goal, conjecture, {conjecture}).", ""])


def relations(random: Random, level: int) -> str:
    """A fact that follows from a database by rules that invert and compose relations. Most of both is irrelevant."""
    things, names = [f"c{n}" for n in range(6 + 3 * level)], [f"r{n}" for n in range(5 + level)]
    facts = dict.fromkeys(
        (random.choice(names), random.choice(things), random.choice(things)) for _ in range(2 * len(things))
    )
    rules = [tuple(random.choices(names, k=random.choice([2, 3, 3]))) for _ in range(8 + 3 * level)]
    axioms = [f"{name}({one},{other})" for name, one, other in facts] + [
        f"![X,Y]: ({body[0]}(X,Y) => {head}(Y,X))"
        if len(body) == 1
        else f"![X,Y,Z]: (({body[0]}(X,Y) & {body[1]}(Y,Z)) => {head}(X,Z))"
        for head, *body in rules
    ]
    known = set(facts)
    newest = known
    for _ in range(1 + (level + 1) // 2):
        pairs = {name: [(one, other) for each, one, other in known if each == name] for name in names}
        inverted = {(head, y, x) for head, *body in rules if len(body) == 1 for x, y in pairs[body[0]]}
        composed = {
            (head, x, z)
            for head, *body in rules
            if len(body) == 2
            for (x, y), (also_y, z) in itertools.product(pairs[body[0]], pairs[body[1]])
            if y == also_y
        }
        newest = (inverted | composed) - known or newest
        known = known | newest
    return _problem(random, axioms, "{}({},{})".format(*random.choice(sorted(newest))))


_SET_OPERATIONS: dict[str, tuple[str, Callable[[int, int], int]]] = {
    "union": ("member(X,A) | member(X,B)", lambda a, b: a | b),
    "intersection": ("member(X,A) & member(X,B)", lambda a, b: a & b),
    "difference": ("member(X,A) & ~member(X,B)", lambda a, b: a & ~b),
}


def sets(random: Random, level: int) -> str:
    """An inclusion between unions, intersections and differences, from their definitions."""
    # A set is the regions of the Venn diagram that it covers, as bits.
    regions = {"A": 0xFF00, "B": 0xF0F0, "C": 0xCCCC, "D": 0xAAAA}

    def expression(operations: int) -> tuple[str, int]:
        if not operations:
            return random.choice(list(regions.items()))
        name, on_left = random.choice(list(_SET_OPERATIONS)), random.randrange(operations)
        (left, a), (right, b) = expression(on_left), expression(operations - 1 - on_left)
        return f"{name}({left},{right})", _SET_OPERATIONS[name][1](a, b)

    axioms = ["![A,B]: (subset(A,B) <=> ![X]: (member(X,A) => member(X,B)))"] + [
        f"![X,A,B]: (member(X,{name}(A,B)) <=> ({meaning}))" for name, (meaning, _) in _SET_OPERATIONS.items()
    ]
    while True:
        (inner, a), (outer, b) = expression((level + 2) // 2), expression((level + 3) // 2)
        if a and not a & ~b and inner != outer:
            return _problem(random, axioms, f"![A,B,C,D]: subset({inner},{outer})")


def words(random: Random, level: int) -> str:
    """Two compositions of functions are equal, by equations between short ones."""
    letters = "fghk"

    def word(shortest: int, longest: int) -> str:
        return "".join(random.choices(letters, k=random.randint(shortest, longest)))

    def term(functions: str, argument: str) -> str:
        return "".join(f"{function}(" for function in functions) + argument + ")" * len(functions)

    def rewritings(text: str) -> Iterator[str]:
        for old, new in [*equations, *(pair[::-1] for pair in equations)]:
            yield from (text[:at] + new + text[at + len(old) :] for at in range(len(text)) if text.startswith(old, at))

    while True:
        equations = [(word(2, 2), word(1, 2)) for _ in range(4)]
        start = word(3, 4)
        reached, newest = {start}, {start}
        for _ in range(level):
            newest = {new for old in newest for new in rewritings(old)} - reached
            reached |= newest
        if newest:
            axioms = [f"![X]: {term(left, 'X')} = {term(right, 'X')}" for left, right in equations]
            return _problem(random, axioms, f"{term(start, 'c')} = {term(random.choice(sorted(newest)), 'c')}")


def plans(random: Random, level: int) -> str:
    """Some sequence of actions reaches a goal. Each action needs a few switches to be set, and sets a few."""
    switches = 4 + level

    def state(values: dict[int, str], plan: str) -> str:
        return f"state({','.join(values.get(switch, f'S{switch}') for switch in range(switches))},{plan})"

    def setting(count: int) -> dict[int, str]:
        return {switch: random.choice(["on", "off"]) for switch in random.sample(range(switches), count)}

    def outcomes(values: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        for needs, effects in actions:
            if all(values[switch] == value for switch, value in needs.items()):
                yield tuple(effects.get(switch, value) for switch, value in enumerate(values))

    while True:
        actions = [(setting(2), setting(2)) for _ in range(3 * switches)]
        start = tuple(random.choices(["on", "off"], k=switches))
        reached, newest = {start}, {start}
        for _ in range(2 + level):
            newest = {new for old in newest for new in outcomes(old)} - reached
            reached |= newest
        if newest:
            variables = ",".join(f"S{switch}" for switch in range(switches))
            axioms = [state(dict(enumerate(start)), "start")] + [
                f"![{variables},P]: ({state(needs, 'P')} => {state(needs | effects, f'do{number}(P)')})"
                for number, (needs, effects) in enumerate(actions)
            ]
            return _problem(random, axioms, f"?[P]: {state(dict(enumerate(random.choice(sorted(newest)))), 'P')}")


FAMILIES: dict[str, Callable[[Random, int], str]] = {each.__name__: each for each in (relations, sets, words, plans)}


def generate(family: str, level: int, seed: int) -> str:
    return FAMILIES[family](Random(f"{family} {level} {seed}"), level)  # noqa: S311 (no secret)
