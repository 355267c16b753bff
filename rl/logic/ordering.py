"""Which literals of a clause may be resolved on (Bachmair and Ganzinger 2001, "Resolution Theorem Proving").

Either one negative literal is selected, or else all the maximal literals are eligible. Any such rule is complete,
but each saturates on problems where the other runs for ever.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from rl.logic.flat import VARIABLE, atom_of, is_negative, variables_in

Eligible = Callable[[Sequence[str]], list[int]]

_MOST_RIVALS = 16
"""To take a literal for maximal when it is not costs only time, and comparing all pairs would cost more."""


def forwards(literals: Sequence[str]) -> list[int]:
    """Reasons from facts to their consequences: a clause's conditions are met before its conclusion is used."""
    negative = [place for place, literal in enumerate(literals) if is_negative(literal)]
    return [_most_specific(literals, negative)] if negative else _maximal(literals)


def downwards(literals: Sequence[str]) -> list[int]:
    """Takes large terms apart, whichever sign they have. It selects only to avoid having several eligible literals."""
    maximal = _maximal(literals)
    if len(maximal) == 1:
        return maximal
    negative = [place for place in maximal if is_negative(literals[place])]
    return [_most_specific(literals, negative)] if negative else maximal


def _most_specific(literals: Sequence[str], places: list[int]) -> int:
    """The one that is likely to unify with the fewest others."""
    return max(places, key=lambda at: (len(literals[at]) - len(variables_in(literals[at])), literals[at][0]))


def _maximal(literals: Sequence[str]) -> list[int]:
    if len(literals) == 1:
        return [0]
    atoms = [atom_of(literal) for literal in literals]
    variables = [Counter(variables_in(atom)) for atom in atoms]
    maximal: list[int] = []
    # An atom can be exceeded only by one that comes before it in this order.
    for place in sorted(range(len(atoms)), key=lambda at: (len(atoms[at]), atoms[at]), reverse=True):
        rivals = maximal[:_MOST_RIVALS]
        if not any(_precedes(atoms[place], atoms[at]) and variables[place] <= variables[at] for at in rivals):
            maximal.append(place)
    return maximal


def _precedes(lesser: str, greater: str) -> bool:
    """Ground atoms are ordered by size, then as words. No instance changes that if `greater` has all the variables."""
    if len(lesser) != len(greater):
        return len(lesser) < len(greater)
    return next((one < other < VARIABLE for one, other in zip(lesser, greater, strict=True) if one != other), False)
