LECTURE = """
fof(mother, axiom, mother(lulu, fifi)).
fof(alive, axiom, alive(lulu)).
fof(mothers_are_parents, axiom, ![X, Y]: (mother(X, Y) => parent(X, Y))).
fof(parents_are_older, axiom, ![X, Y]: ((parent(X, Y) & alive(X)) => older(X, Y))).
fof(goal, conjecture, older(lulu, fifi)).
"""
LECTURE_WITHOUT_ALIVE = LECTURE.replace("fof(alive, axiom, alive(lulu)).", "")

ENDLESS = """
fof(irreflexive, axiom, ![X]: ~less(X, X)).
fof(transitive, axiom, ![X, Y, Z]: ((less(X, Y) & less(Y, Z)) => less(X, Z))).
fof(unbounded, axiom, ![X]: less(X, next(X))).
fof(monotone, axiom, ![X, Y]: (less(X, Y) => less(next(X), next(Y)))).
"""
"""Satisfiable, but no search saturates."""


def conjecture(formula):
    return f"fof(goal, conjecture, {formula})."
