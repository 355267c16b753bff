import pytest

from rl.logic import saturation
from rl.logic.checker import InvalidProofError, Step, check
from rl.logic.clausify import clausify
from rl.logic.families import generate
from rl.logic.prover import prove, solve
from rl.logic.syntax import Literal, Symbol
from rl.logic.tptp import Reader
from tests.logic.problems import LECTURE, conjecture

BARBER = conjecture("~ ?[B]: ![X]: (shaves(B, X) <=> ~ ?[Y]: (shaves(X, Y) & shaves(Y, X)))")
STRANGER = (Symbol("stranger", 0),)


def tamperings(step, place):
    yield step._replace(rule="factoring" if step.rule == "resolution" else "resolution")
    yield step._replace(clause=(*step.clause, Literal(True, STRANGER)))
    for at, (positive, atom) in enumerate(step.clause):
        before, after = step.clause[:at], step.clause[at + 1 :]
        yield step._replace(clause=before + after)
        yield step._replace(clause=(*before, Literal(not positive, atom), *after))
        yield step._replace(clause=(*before, Literal(positive, atom[:-1] + STRANGER), *after))
    if step.parents:
        yield step._replace(parents=(), substitutions=(), rule="axiom")
        yield step._replace(parents=(place, *step.parents[1:]))
        yield step._replace(parents=(step.parents[0] - 10**6, *step.parents[1:]))
        yield step._replace(parents=step.parents[1:])
    else:
        yield step._replace(source="elsewhere")
    for at, substitution in enumerate(step.substitutions):
        for variable in substitution:
            changed = {**substitution, variable: STRANGER}
            yield step._replace(substitutions=(*step.substitutions[:at], changed, *step.substitutions[at + 1 :]))


@pytest.mark.parametrize("text", [LECTURE, BARBER, generate("words", 1, 0)], ids=["lecture", "barber", "equality"])
def test_any_change_to_a_proof_is_rejected(text):
    problem = clausify(Reader().read(text))
    proof = list(prove(problem).proof)
    check(proof, problem.inputs)
    for place, step in enumerate(proof):
        for tampered in tamperings(step, place):
            with pytest.raises(InvalidProofError, match=f"step {place} "):
                check([*proof[:place], tampered, *proof[place + 1 :]], problem.inputs)
    for unfinished in ([], proof[:-1]):
        with pytest.raises(InvalidProofError, match="empty clause"):
            check(unfinished, problem.inputs)


def from_inputs(text, *steps):
    inputs = clausify(Reader().read(text)).inputs
    check([*(Step(each.clause, each.rule, source=each.source) for each in inputs), *steps], inputs)


def test_two_pairs_of_literals_cannot_be_resolved_at_once():
    with pytest.raises(InvalidProofError, match="step 2"):
        from_inputs("cnf(a, axiom, p | q). cnf(b, axiom, ~p | ~q).", Step((), "resolution", (0, 1), ({}, {})))


def test_a_variable_stands_for_one_whole_term():
    f, a, b = Symbol("f", 1), Symbol("a", 0), Symbol("b", 0)
    # Both would read p f a b, yet no terms make the atoms equal.
    step = Step((), "resolution", (0, 1), ({"X1": (f,), "X2": (a, b)}, {}))
    with pytest.raises(InvalidProofError, match="step 2"):
        from_inputs("cnf(a, axiom, p(X, Y)). cnf(b, axiom, ~p(f(a), b)).", step)


def test_a_faulty_search_gives_no_answer(monkeypatch):
    monkeypatch.setattr(saturation, "bind", lambda *_: "")
    with pytest.raises(InvalidProofError):
        solve(BARBER)
