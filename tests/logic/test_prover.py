import itertools
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from rl.logic.budget import deadline
from rl.logic.clausify import clausify
from rl.logic.families import FAMILIES, generate
from rl.logic.features import FEATURES
from rl.logic.prover import TURNS, prove, solve
from rl.logic.tptp import Reader
from tests.logic.problems import ENDLESS, LECTURE, LECTURE_WITHOUT_ALIVE, conjecture


def by_size(features):
    return -features[:, FEATURES.index("size")]


def test_a_living_mother_is_older_than_her_child():
    answer = solve(LECTURE).to_json()
    assert answer["status"] == "Theorem"
    assert answer["proof"][-1]["clause"] == "$false"
    assert {step["source"]: step["clause"] for step in answer["proof"] if not step["parents"]} == {
        "mother": "mother(lulu,fifi)",
        "alive": "alive(lulu)",
        "mothers_are_parents": "~mother(X1,X2) | parent(X1,X2)",
        "parents_are_older": "~parent(X1,X2) | ~alive(X1) | older(X1,X2)",
        "goal": "~older(lulu,fifi)",
    }
    assert solve(LECTURE_WITHOUT_ALIVE).status == "CounterSatisfiable"


def test_each_written_step_is_tptp_that_its_parents_entail():
    proof = solve(generate("words", 1, 0)).to_json()["proof"]
    for step in (step for step in proof if step["parents"]):
        premises = "".join(f"cnf(a, axiom, {proof[parent]['clause']})." for parent in step["parents"])
        assert solve(f"{premises} cnf(b, conjecture, {step['clause']}).", max_steps=500).status == "Theorem"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("cnf(a, axiom, p(X) | p(Y)). cnf(b, axiom, ~p(X) | ~p(Y)).", "Unsatisfiable"),
        ("cnf(a, axiom, p(X, Y) | p(Y, X)). cnf(b, axiom, ~p(X, Y) | ~p(Y, X)).", "Unsatisfiable"),
        ("cnf(a, axiom, p(X, f(X))). cnf(b, axiom, ~p(Y, Y)).", "Satisfiable"),
        ("cnf(a, axiom, p(X, a)). cnf(b, axiom, ~p(b, X)).", "Unsatisfiable"),
        ("cnf(a, axiom, p(z)). cnf(b, axiom, ~p(X) | p(s(X))). cnf(c, axiom, ~p(a)).", "Satisfiable"),
        (conjecture("![X]: ?[Y]: p(X, Y) => ?[Y]: ![X]: p(X, Y)"), "CounterSatisfiable"),
        (conjecture("(a = b & p(f(a))) => p(f(b))"), "Theorem"),
        (conjecture("(![X]: ?[Y]: p(X, Y) & a = b) => ?[Y]: (p(a, Y) & p(b, Y))"), "Theorem"),
        (conjecture("(a = b & p(a)) => p(c)"), "CounterSatisfiable"),
        (conjecture("![X, Y]: X = Y => (p(a) <=> p(b))"), "Theorem"),
    ],
)
def test_the_classic_traps(text, status):
    assert solve(text, max_steps=2000).status == status


def test_a_search_that_dropped_a_clause_for_size_claims_no_model():
    """The only resolvent has 2^40 symbols, and would lead to a proof."""
    left = ",".join(f"X{n + 1},f(X{n},X{n})" for n in range(40))
    right = ",".join(f"Y{n},Y{n}" for n in range(40))
    assert solve(f"cnf(a, axiom, p({left})). cnf(b, axiom, ~p({right})).").status == "ResourceOut"


def test_steps_time_and_memory_are_each_a_bound():
    assert solve(ENDLESS, max_steps=50).to_json() == {"status": "ResourceOut", "proof": [], "steps": 50}
    for ticks in (5, 5000):  # While reading, and while searching.
        clock = itertools.count()
        assert solve(ENDLESS, tick=deadline(ticks, clock.__next__)).status == "ResourceOut"
        assert next(clock) == ticks + 2
    problem = clausify(Reader().read(ENDLESS))
    tracemalloc.start()
    result = prove(problem, by_size, max_bytes=2**21)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.status == "ResourceOut"
    assert 2**18 < peak < 2**22


@pytest.mark.parametrize("family", FAMILIES)
def test_generated_problems_are_theorems_that_get_harder(family):
    easy, hard = ([solve(generate(family, level, seed), max_steps=400) for seed in range(4)] for level in (1, 5))
    assert {result.status for result in easy + hard} == {"Theorem", "ResourceOut"}
    assert sum(result.steps for result in easy) < sum(result.steps for result in hard)


def test_guidance_chooses_the_clauses():
    text = generate("relations", 1, 0)
    by_weight = solve(text, turns=TURNS["weight"]).steps
    assert solve(text, by_size, turns=["guidance"]).steps == by_weight
    assert solve(text, lambda features: -by_size(features), turns=["guidance"], max_steps=300).steps != by_weight


def test_the_worst_guidance_only_delays_a_proof():
    assert solve(ENDLESS + LECTURE, lambda features: np.full(len(features), np.nan, np.float32)).status == "Theorem"
    assert solve(ENDLESS + LECTURE, lambda features: -by_size(features), max_steps=1000).status == "Theorem"


def test_examples_mark_what_the_proof_used_and_ignore_names():
    text = generate("relations", 1, 0)
    result = solve(text)
    features, is_used = result.examples()
    assert (features.dtype, features.shape) == (np.float32, (len(is_used), len(FEATURES)))
    assert 2 < is_used.sum() < len(result.proof) < len(is_used) <= result.steps
    renamed = re.sub(r"\b([rc])(\d+)", lambda name: f"{name[1]}_{99 - int(name[2])}", text)
    np.testing.assert_array_equal(solve(renamed).examples()[0], features)


def test_a_search_is_the_same_in_every_process_and_only_reading_needs_lark():
    script = """if True:
        import sys
        from rl.logic.families import FAMILIES, generate
        from rl.logic.prover import solve
        assert "lark" not in sys.modules
        print([solve(generate(family, 2, 0), max_steps=300).to_json() for family in FAMILIES])
    """
    runs = {
        subprocess.check_output([sys.executable, "-c", script], env={"PYTHONHASHSEED": seed, "PYTHONPATH": "."})
        for seed in "12"
    }
    assert len(runs) == 1


@pytest.mark.parametrize(("variables", "status"), [(8, "Unsatisfiable"), (40, "ResourceOut")])
def test_a_proof_that_would_be_exponentially_long_is_not_written(variables, status):
    left = ",".join(f"X{index + 1}" for index in reversed(range(variables)))
    right = ",".join(f"f(X{index},X{index})" for index in reversed(range(variables)))
    assert solve(f"cnf(a, axiom, g({left}) != g({right})).", max_steps=200).status == status
