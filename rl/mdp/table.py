"""From a user's table of transitions to a checked model."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rl.catalog import limits
from rl.envs.model import Model
from rl.envs.stored_mdp import StoredMDP
from rl.errors import InvalidInputError, brief, suggestion
from rl.runtime.spaces import Array, Name
from rl.runtime.vocabulary import Vocabulary

_SUM_TOLERANCE = 1e-6
_LARGEST_REWARD = 1e30


@dataclass(frozen=True)
class Table:
    """A column for each field of a transition."""

    state: Sequence[Name]
    action: Sequence[Name]
    next_state: Sequence[Name]
    probability: Array
    reward: Array
    terminal: Array
    where: Callable[[int], str]
    """What errors call a row."""
    start: dict[str, float] | None = None


class _Numbering:
    """Numbers names in sorted order, so that the order of rows changes nothing. 3 and "3" are one name."""

    def __init__(self, kind: str, *columns: Sequence[Name]) -> None:
        distinct = dict.fromkeys(itertools.chain(*columns))
        spellings = {str(name): name for name in distinct}
        longest = limits.MAX_MDP_NAME_LENGTH
        for text in spellings:
            if not 0 < len(text) <= longest:
                raise InvalidInputError(f"{kind}: expected 1 to {longest} characters; got {brief(text)}.")
        texts = sorted(spellings, key=lambda text: (len(text) if text.isdigit() else longest + 1, text))
        self.names, self.by_text = [spellings[text] for text in texts], {text: n for n, text in enumerate(texts)}
        numbers = {name: self.by_text[str(name)] for name in distinct}
        self.columns = [np.fromiter(map(numbers.__getitem__, column), np.int64, len(column)) for column in columns]


def build(table: Table) -> StoredMDP:
    if not 0 < len(table.state) <= limits.MAX_MDP_ROWS:
        raise InvalidInputError(f"transitions: expected 1 to {limits.MAX_MDP_ROWS:,}; got {len(table.state):,}.")
    _check_range(table, "probability", table.probability, 0, 1)
    _check_range(table, "reward", table.reward, -_LARGEST_REWARD, _LARGEST_REWARD)
    states, actions = _Numbering("state", table.state, table.next_state), _Numbering("action", table.action)
    (state, next_state), (action,) = states.columns, actions.columns
    can_act = np.bincount(state, minlength=len(states.names)) > 0
    _check_dead_ends(table, states.names, can_act, next_state)
    model = Model.from_rows(
        start=_start(table.start, states.by_text, can_act),
        actions=len(actions.names),
        state=state,
        action=action,
        next_state=next_state,
        probability=table.probability,
        reward=table.reward,
        terminal=table.terminal,
    )
    totals = model.per_pair(model.probability)
    for pair in np.flatnonzero(np.abs(totals - 1) > _SUM_TOLERANCE)[:1]:
        raise InvalidInputError(
            f"probability: those of state {states.names[model.legal.states[pair]]!r} and action "
            f"{actions.names[model.legal.actions[pair]]!r} should sum to 1; got {totals[pair]:.9g}."
        )
    exact = replace(model, probability=model.probability / totals.repeat(np.diff(model.outcome_starts)))
    return StoredMDP(exact, Vocabulary(states.names, actions.names, model.legal))


def _check_range(table: Table, field: str, values: Array, low: float, high: float) -> None:
    for row in np.flatnonzero(~((low <= values) & (values <= high)))[:1]:
        raise InvalidInputError(
            f"{table.where(row)}: expected a {field} from {low:g} to {high:g}; got {values[row]:g}."
        )


def _check_dead_ends(table: Table, names: list[Name], can_act: Array, next_state: Array) -> None:
    """Taking a state without rows for an end would turn each misspelt name into one."""
    for row in np.flatnonzero(~can_act[next_state] & ~table.terminal & (table.probability > 0))[:1]:
        name = names[next_state[row]]
        hint = suggestion(str(name), (str(names[state]) for state in np.flatnonzero(can_act)[:1000]))
        raise InvalidInputError(
            f"{table.where(row)}: next_state {name!r} has no rows of its own. Give it an action or, if the episode "
            f"ends there, set terminal to true.{hint}"
        )


def _start(given: dict[str, float] | None, numbers: dict[str, int], can_act: Array) -> Array:
    start = can_act.astype(float) if given is None else np.zeros(len(can_act))
    for name, chance in (given or {}).items():
        if name not in numbers or (chance and not can_act[numbers[name]]):
            raise InvalidInputError(f"start: expected a state that has actions; got {brief(name)}.")
        start[numbers[name]] = chance
    if given is not None and abs(start.sum() - 1) > _SUM_TOLERANCE:
        raise InvalidInputError(f"start: the probabilities should sum to 1; got {start.sum():.9g}.")
    return np.asarray(start / start.sum())
