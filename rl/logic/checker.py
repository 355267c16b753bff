"""Replays a proof from the clausified input. It shares no reasoning with the prover, and does no search.

Each step says how its parents are instantiated, so what is left to check is propositional.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rl.logic.budget import Tick
from rl.logic.syntax import Clause, Input, Literal, Substitution, Term, substitute


class Step(NamedTuple):
    clause: Clause
    rule: str
    """`resolution`, `factoring`, or the rule of an input."""
    parents: tuple[int, ...] = ()
    """Places in the proof."""
    substitutions: tuple[Substitution, ...] = ()
    """One for each parent."""
    source: str = ""


class InvalidProofError(Exception):
    pass


def check(proof: Sequence[Step], inputs: Collection[Input], tick: Tick = lambda: None) -> None:
    """Raises unless the proof derives the empty clause from the inputs."""
    given = set(inputs)
    for place, step in enumerate(proof):
        tick()
        if not (_follows(step, proof, place) if step.parents else (step.clause, step.rule, step.source) in given):
            raise InvalidProofError(f"step {place} does not follow by {step.rule}")
    if not proof or proof[-1].clause:
        raise InvalidProofError("the proof does not end in the empty clause")


def _follows(step: Step, proof: Sequence[Step], place: int) -> bool:
    if len(step.parents) != len(step.substitutions) or not all(0 <= parent < place for parent in step.parents):
        return False
    if not all(_is_term(term) for substitution in step.substitutions for term in substitution.values()):
        return False
    premises = [
        [Literal(positive, substitute(atom, substitution)) for positive, atom in proof[parent].clause]
        for parent, substitution in zip(step.parents, step.substitutions, strict=True)
    ]
    match step.rule, premises:
        case "factoring", [only]:
            return set(step.clause) == set(only)
        case "resolution", [left, right]:
            return any(
                set(step.clause) == {*left[:i], *left[i + 1 :], *right[:j], *right[j + 1 :]}
                for i, one in enumerate(left)
                for j, other in enumerate(right)
                if one.positive != other.positive and one.atom == other.atom
            )
    return False


def _is_term(term: Term) -> bool:
    missing = 1
    for part in term:
        if not missing:
            return False
        missing += -1 if isinstance(part, str) else part.arity - 1
    return not missing
