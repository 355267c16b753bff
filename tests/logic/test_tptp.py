import re
import tracemalloc

import pytest

from rl.catalog.limits import MAX_CLAUSE_SIZE, MAX_FORMULA_NESTING, MAX_PROBLEM_CHARACTERS
from rl.errors import InvalidInputError
from rl.logic.clausify import clausify
from rl.logic.prover import solve
from rl.logic.tptp import Reader
from tests.logic.problems import LECTURE, conjecture


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff% Saved on Windows\r\n" + LECTURE.replace("\n", " % it's a note: fof(\r\n"),
        LECTURE.replace("\n", " % Saved on an old Mac\r") + "% and no last line ending",
        LECTURE.replace(", ", " /* é, * / ' \n */,\t\u00a0"),
        LECTURE.replace(" ", "").replace("\n", ""),
        LECTURE.replace("mother(lulu", "'mother'('lulu'").replace("fof(goal", "fof('goal'"),
        LECTURE.replace(").\n", ", file('a, b).p', x), [status(thm), 1/2, \"%\", $fof(![X]: p(X)), a:[]]).\n"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text):
    assert Reader().read(text) == Reader().read(LECTURE)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (conjecture("![X]: p(X) => p(a)"), "Theorem"),
        (conjecture("![X]: (p(X) => p(a))"), "CounterSatisfiable"),
        (conjecture("~p | p"), "Theorem"),
        (conjecture("~ a != a"), "Theorem"),
        (conjecture("?[X]: ![X]: p(X) => p(a)"), "Theorem"),
        (conjecture("p('X') => p(a)"), "CounterSatisfiable"),
        (conjecture(r"'it\'s (100%)'(a) => 'it\'s (100%)'('a')"), "Theorem"),
        (conjecture("p(a) => p(a, a)"), "CounterSatisfiable"),
        (conjecture("p(p) => p"), "CounterSatisfiable"),
        (conjecture("fof(cnf) => fof(include)"), "CounterSatisfiable"),
        (conjecture('1 != 2 & "a" != "b" & +1 = 1'), "Theorem"),
        (conjecture("'1' != '2'"), "CounterSatisfiable"),
        ('fof(1, axiom, a = "a" & a = "b").', "Unsatisfiable"),
        (conjecture("?[X]: p(X) => (p(sk1) | p(sk1_) | p(sk2))"), "CounterSatisfiable"),
        (conjecture("$true"), "Theorem"),
        (conjecture("$false"), "CounterSatisfiable"),
        ("cnf(a, axiom, $false).", "Unsatisfiable"),
        ("cnf(a, axiom, p(a)). cnf(b, conjecture, p(X)).", "CounterSatisfiable"),
        ("cnf(a, hypothesis, (p(a))). cnf(b, negated_conjecture, ~p(X)).", "Unsatisfiable"),
        ("fof(a, axiom, p). fof(b, conjecture, p). fof(c, conjecture, q).", "CounterSatisfiable"),
    ],
)
def test_tptp_means_what_its_definition_says(text, status):
    assert solve(text, max_steps=200).status == status


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("% nothing", "it has no formula"),
        ("\r\nfof(a, axiom, p & q | r).", "line 2, column 21: connectives have no precedence"),
        ("fof(a, axiom, p => q => r).", "column 22: connectives have no precedence in TPTP, so this '=>'"),
        ("fof(a, axiom, p)\nfof(b, axiom, q).", "line 2, column 1: expected '.'; got 'fof'"),
        ("fof(a, axiom, p(a)", "the text ends here"),
        ("fof(a, axiom, p # q).", "got '#'"),
        ("fof(a, axiom, \ud800).", r"got '\ud800'"),
        ("fof(a, axiom, p). /* open", "column 19: expected"),
        ("fof(a, axiom, ![X]: p(X) => q(X)).", "column 31: no quantifier binds the variable 'X'"),
        ("fof(a, axiom, ![X]: X).", "expected a predicate"),
        ("fof(a, conjeture, p).", "Did you mean 'conjecture'?"),
        ("fof(a, axiom, p).\ntff(t, type, a: $i).", "line 2, column 1: the tff dialect is not supported"),
        ("thf(a, axiom, p @ a).", "the thf dialect is not supported"),
        ("fof(a, axiom, $less(1, 2)).", "'$less' is not supported"),
        ("fof(a, axiom, p(1.5)).", "'1.5' is not supported"),
    ],
)
def test_an_error_says_where_and_why(text, message):
    with pytest.raises(InvalidInputError, match=re.escape(message)):
        Reader().read(text)


def test_includes_resolve_within_a_set_and_never_on_disk(tmp_path):
    files = {"Axioms/a.ax": "fof(p, axiom, p). fof(q, axiom, q).", "loop": "include('loop').", "bad": "\nfof("}
    reader = Reader(files)
    assert solve("include('Axioms/a.ax')." + conjecture("p & q"), reader=reader).status == "Theorem"
    assert solve("include('Axioms/a.ax', [p])." + conjecture("p & q"), reader=reader).status == "CounterSatisfiable"
    (on_disk := tmp_path / "a.ax").write_text(LECTURE)
    for include, message in {
        f"'{on_disk}'": "only a file of the same stored set",
        "'loop'": "'loop' includes itself",
        "'bad'": "in 'bad', line 2",
        "'Axioms/a.ax', [r]": "no formula named 'r'",
    }.items():
        with pytest.raises(InvalidInputError, match=message):
            reader.read(f"include({include}).")


def test_what_is_included_twice_counts_once():
    files = {str(n): f"include('{n + 1}'). include('{n + 1}')." for n in range(60)} | {"60": LECTURE}
    assert Reader(files).read(files["0"]) == Reader().read(LECTURE)


NESTINGS = {
    "parentheses": lambda n: "(" * n + "p" + ")" * n,
    "negations": lambda n: "~ " * n + "p",
    "terms": lambda n: "p(" * n + "a" + ")" * n,
    "quantifiers": lambda n: ("![X]: ?[Y]: " * n)[: 6 * n] + "p",
    "junctions": lambda n: "".join(f"(p{k} {'&|'[k % 2]} " for k in range(n)) + "p" + ")" * n,
    "equivalences": lambda n: "(p <=> " * n + "p" + ")" * n,
    "scopes": lambda n: "![X]: " + "".join(f"(p{k}(X) {'&|'[k % 2]} " for k in range(n - 2)) + "p(X)" + ")" * (n - 2),
}


@pytest.mark.parametrize("shape", NESTINGS)
def test_nesting_works_up_to_its_limit_and_is_refused_beyond(shape):
    assert solve(conjecture(NESTINGS[shape](MAX_FORMULA_NESTING)), max_steps=10).status
    for depth in (MAX_FORMULA_NESTING + 1, 100_000):
        with pytest.raises(InvalidInputError, match=f"nested more than {MAX_FORMULA_NESTING} deep"):
            solve(conjecture(NESTINGS[shape](depth)))


def test_each_statement_keeps_its_own_text():
    parts = ["fof(a, axiom, p). % One.\n", "cnf(b, axiom, q, x.y).", "fof(c, axiom, r).\n"]
    assert [each.text for each in Reader().read("% Title\n" + "".join(parts))] == parts


def test_reading_holds_little_more_than_the_statements():
    Reader().read(LECTURE)  # Builds the parser.
    tracemalloc.start()
    statements = Reader().read(LECTURE * 50)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(statements) == 250
    assert peak < 2 * kept


def test_too_many_integers_to_tell_apart_are_refused_by_name_only_beside_an_equation():
    facts = "".join(f"cnf(a, axiom, p({number}))." for number in range(1200))
    assert solve(facts).status == "Satisfiable"
    with pytest.raises(InvalidInputError, match="equations and 1,200 integers"):
        solve(facts + "cnf(b, axiom, a = b).")


def test_huge_input_is_refused():
    with pytest.raises(InvalidInputError, match=f"the limit is {MAX_PROBLEM_CHARACTERS:,}"):
        solve(LECTURE + " " * MAX_PROBLEM_CHARACTERS)
    with pytest.raises(InvalidInputError, match=f"more than {MAX_CLAUSE_SIZE:,}"):
        solve(f"cnf(a, axiom, p({'a,' * MAX_CLAUSE_SIZE}a)).")


@pytest.mark.parametrize(
    "formula",
    [
        "".join(f"(p{n} <=> " for n in range(60)) + "q" + ")" * 60,
        "".join(f"![X{n}]: (p(X{n}) <~> " for n in range(60)) + "q" + ")" * 60,
        " | ".join(f"(p{n} & q{n})" for n in range(60)),
    ],
    ids=["equivalences", "quantified", "disjunction"],
)
def test_clauses_grow_linearly(formula):
    assert len(clausify(Reader().read(f"fof(a, axiom, {formula}).")).inputs) <= 4 * 60
