import numpy as np

from rl.logic.families import generate
from rl.logic.problem_set import Generated, ProblemSet
from tests.logic.problems import LECTURE


def drawn(problems, count, *, held_out):
    random = np.random.default_rng(0)
    texts = (problems.draw(random, held_out=held_out) for _ in range(count))
    return {frozenset(line.partition(",")[2] for line in text.splitlines()) for text in texts}


def test_no_generated_problem_is_both_trained_on_and_scored():
    problems = Generated(families=["sets"], levels=[1])  # So few that seeds repeat them.
    training, held_out = (drawn(problems, 300, held_out=side) for side in (False, True))
    assert 50 < len(training) < 300
    assert not training & held_out


def test_a_fifth_of_a_set_is_held_out_and_copies_count_once():
    files = {f"p{seed}": generate("words", 2, seed) for seed in range(10)}
    copies = {f"copy of {name}": f"% A copy\n{text}" for name, text in files.items()}
    problems = ProblemSet.from_files(ProblemSet.of(files | copies).to_files())
    training, held_out = (drawn(problems, 100, held_out=side) for side in (False, True))
    assert (len(training), len(held_out), len(training | held_out)) == (8, 2, 10)


def test_a_single_problem_is_held_out_and_generated_ones_are_trained_on():
    problems, random = ProblemSet.of({"only": LECTURE}), np.random.default_rng(0)
    assert problems.draw(random, held_out=True) == LECTURE != problems.draw(random, held_out=False)
