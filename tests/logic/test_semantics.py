"""The prover against brute force, on random formulas. A formula here is its text and a function that evaluates it."""

import itertools
from collections import Counter
from random import Random

import pytest

from rl.logic import prover
from rl.logic.prover import solve

CONNECTIVES = {
    "&": lambda a, b: a and b,
    "|": lambda a, b: a or b,
    "=>": lambda a, b: b or not a,
    "<=": lambda a, b: a or not b,
    "<=>": lambda a, b: a == b,
    "<~>": lambda a, b: a != b,
    "~|": lambda a, b: not (a or b),
    "~&": lambda a, b: not (a and b),
}


def term(random, variables, functions):
    if variables and random.random() < 0.75:
        name = random.choice(variables)
        return name, lambda world: world[name]
    return application(random, variables, functions, random.choice(list(functions)), functions)


def application(random, variables, functions, name, arities):
    constants = {each: arity for each, arity in functions.items() if not arity or arities is not functions}
    arguments = [term(random, variables, constants) for _ in range(arities[name])]
    texts = [text for text, _ in arguments]
    text = "{} = {}".format(*texts) if name == "=" else f"{name}({','.join(texts)})" if texts else name
    return text, lambda world: world[name][tuple(value(world) for _, value in arguments)]


def formula(random, size, predicates, functions, variables=(), quantifiers=0.35):
    def part(size, variables=variables):
        return formula(random, size, predicates, functions, variables, quantifiers)

    draw = random.random()
    if size <= 1:
        if draw < 0.04:
            return random.choice([("$true", lambda _: True), ("$false", lambda _: False)])
        return application(random, variables, functions, random.choice(list(predicates)), predicates)
    if draw < quantifiers:
        name, (sign, over) = random.choice("XYZ"), random.choice([("!", all), ("?", any)])
        text, holds = part(size - 1, (*variables, name))
        return f"{sign}[{name}]: {text}", lambda world: over(holds(world | {name: each}) for each in world["domain"])
    if draw > 0.88:
        text, holds = part(size - 1)
        return f"~ {text}", lambda world: not holds(world)
    sign, on_left = random.choice(list(CONNECTIVES)), random.randrange(1, size)
    (left, a), (right, b) = part(on_left), part(size - on_left)
    return f"({left} {sign} {right})", lambda world: CONNECTIVES[sign](a(world), b(world))


def worlds(sizes, predicates, functions):
    for domain in map(range, sizes):

        def tables(arity, values, domain=domain):
            keys = list(itertools.product(domain, repeat=arity))
            return [dict(zip(keys, row, strict=True)) for row in itertools.product(values, repeat=len(keys))]

        choices = {name: tables(arity, (False, True)) for name, arity in predicates.items()}
        choices |= {name: tables(arity, domain) for name, arity in functions.items()}
        choices["="] = [{(a, b): a == b for a in domain for b in domain}]
        for chosen in itertools.product(*choices.values()):
            yield dict(zip(choices, chosen, strict=True), domain=domain)


def outcomes(count, size, predicates, functions, models, quantifiers=0.35):
    """How often each status came, beside whether one of the models is a counterexample."""
    random, tally = Random(0), Counter()
    for _ in range(count):
        *axioms, (goal, holds) = (formula(random, size, predicates, functions, (), quantifiers) for _ in range(3))
        text = "".join(f"fof(a, axiom, {axiom})." for axiom, _ in axioms) + f"fof(goal, conjecture, {goal})."
        is_refuted = any(not holds(world) and all(axiom(world) for _, axiom in axioms) for world in models)
        status = solve(text, max_steps=100).status
        assert not (is_refuted and status == "Theorem"), text
        tally[status, is_refuted] += 1
    return tally


def assert_exact(tally):
    assert not tally["CounterSatisfiable", False]
    assert min(tally["Theorem", False], tally["CounterSatisfiable", True]) >= 0.15 * tally.total()
    assert tally["ResourceOut", False] + tally["ResourceOut", True] <= 0.15 * tally.total()


@pytest.fixture(params=prover.SEARCHES, autouse=True)
def one_search(request, monkeypatch):
    """Or the quicker would hide the other's faults."""
    monkeypatch.setattr(prover, "SEARCHES", [request.param])


def test_propositional_formulas_agree_with_truth_tables():
    predicates = dict.fromkeys("pqrs", 0)
    assert_exact(outcomes(200, 10, predicates, {}, list(worlds([1], predicates, {})), quantifiers=0))


def test_monadic_formulas_agree_with_all_their_models():
    """Two predicates tell four kinds of thing apart, so a model needs at most one of each."""
    predicates, functions = {"p": 1, "q": 1}, {"c": 0}
    models = [
        world
        for world in worlds([1, 2, 3, 4], predicates, functions)
        if (kinds := list(zip(world["p"].values(), world["q"].values(), strict=True))) == sorted(set(kinds))
    ]
    assert_exact(outcomes(150, 9, predicates, functions, models))


def test_ground_equations_agree_with_all_their_models():
    predicates, functions = {"p": 1, "=": 2}, dict.fromkeys("abc", 0)
    assert_exact(outcomes(100, 4, predicates, functions, list(worlds([3], predicates, functions)), quantifiers=0))


@pytest.mark.parametrize("predicates", [{"p": 1, "r": 2}, {"p": 1, "=": 2}])
def test_no_theorem_has_a_small_counterexample(predicates):
    functions = {"c": 0, "f": 1}
    tally = outcomes(80, 6, predicates, functions, list(worlds([1, 2], predicates, functions)))
    assert tally["Theorem", False] >= 10
    assert tally["CounterSatisfiable", True] + tally["ResourceOut", True] >= 10
    assert tally["CounterSatisfiable", False] <= 2  # These need a larger model.
