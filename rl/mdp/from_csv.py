"""An MDP as a spreadsheet saves it."""

import csv
import difflib
import io
import itertools
import operator
import re
from collections.abc import Callable

import numpy as np

from rl.catalog import limits
from rl.errors import InvalidInputError, brief
from rl.mdp.numbers import read_numbers
from rl.mdp.table import Table
from rl.runtime.spaces import Array, Name

_REQUIRED = ("state", "action", "next_state", "probability", "reward")
_COLUMNS = (*_REQUIRED, "terminal")
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 50
_TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "x", "1", "1.0"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "", "0", "0.0"], False
)


def read_csv(content: bytes, encoding: str = "utf-8") -> Table:
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InvalidInputError(
            f'body: {error}. Save the file as "CSV UTF-8", or give its charset in Content-Type.'
        ) from None
    file = io.StringIO(text, newline=None)
    header_line, delimiter, places = _find_header(file)
    lines, cells = _read_cells(file, header_line, delimiter, places)

    def where(row: int) -> str:
        return f"line {lines[row]}"

    for column in _REQUIRED:
        if "" in cells[column]:
            raise InvalidInputError(f"{where(cells[column].index(''))}: {column} is empty.")
    numbers = read_numbers({name: cells[name] for name in ("probability", "reward")}, where, delimiter)
    state, next_state = _names(cells["state"], cells["next_state"])
    terminal = _truths(cells["terminal"], where) if "terminal" in cells else np.zeros(len(lines), bool)
    (action,) = _names(cells["action"])
    return Table(state, action, next_state, numbers["probability"], numbers["reward"], terminal, where)


def _find_header(file: io.StringIO) -> tuple[int, str, list[str]]:
    """The first line that names the columns decides the delimiter. What is above it is a title."""
    nearest: list[str] = []
    for line_number, line in enumerate(itertools.islice(file, _MOST_TITLE_ROWS), start=1):
        for delimiter in _DELIMITERS:
            headings = [_column_name(cell) for cell in next(csv.reader([line[:10_000]], delimiter=delimiter), [])]
            if set(_REQUIRED) <= set(headings):
                _check_headings(headings, line_number)
                return line_number, delimiter, headings
            nearest = max(nearest, headings, key=lambda names: len(set(names) & set(_REQUIRED)))
    missing = ", ".join(name for name in _REQUIRED if name not in nearest)
    raise InvalidInputError(
        f"header: expected the columns {', '.join(_COLUMNS)} (the last is optional); missing {missing}."
    )


def _column_name(heading: str) -> str:
    letters = re.sub(r"[\W_]+", "", heading).casefold()
    return next((name for name in _COLUMNS if name.replace("_", "") == letters), letters)


def _check_headings(headings: list[str], line: int) -> None:
    """Other columns are notes, and ignored, unless one seems meant to say where episodes end."""
    for name in _COLUMNS:
        if headings.count(name) > 1:
            raise InvalidInputError(f"line {line}: the column {name} appears twice.")
    if "terminal" not in headings:
        for heading in headings:
            if difflib.get_close_matches(heading[:50], ["terminal", "terminated", "done", "end"], cutoff=0.8):
                raise InvalidInputError(f"line {line}: unknown column {brief(heading)}. Did you mean 'terminal'?")


def _read_cells(
    file: io.StringIO, header_line: int, delimiter: str, headings: list[str]
) -> tuple[list[int], dict[str, list[str]]]:
    """Each row's line number, and each column's cells."""
    places = {name: headings.index(name) for name in _COLUMNS if name in headings}
    pick, state = operator.itemgetter(*places.values()), places["state"]
    width = max(place for place, heading in enumerate(headings) if heading) + 1
    lines: list[int] = []
    cells: list[str] = []
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for row in reader:
            line = header_line + reader.line_num
            if len(row) != width or not row[state].strip():
                if "".join(row[width:]).strip():
                    raise InvalidInputError(
                        f"line {line}: expected {width} cells; got {len(row)}. Is a decimal comma unquoted?"
                    )
                if not "".join(row).strip():
                    continue
                row += [""] * (width - len(row))
            cells += pick(row)
            lines.append(line)
            if len(lines) > limits.MAX_MDP_ROWS:
                raise InvalidInputError(f"body: the limit is {limits.MAX_MDP_ROWS:,} rows.")
    except csv.Error as error:
        raise InvalidInputError(f"line {header_line + reader.line_num}: {error}.") from None
    return lines, {name: list(map(str.strip, cells[first :: len(places)])) for first, name in enumerate(places)}


def _names(*columns: list[str]) -> list[list[Name]]:
    """Integers if all are, as they would be in JSON. "007" is a name, not a number."""
    distinct = set().union(*columns)
    spellings: dict[str, str] = {}
    for name in sorted(distinct):
        # As a second state, a slip such as "Worn" would quietly take an action away from "worn".
        if (twin := spellings.setdefault(" ".join(name.casefold().split()), name)) != name:
            raise InvalidInputError(
                f"body: {brief(twin)} and {brief(name)} differ only in case or spaces. Use one spelling."
            )
    are_integers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", name) for name in distinct)
    names: dict[str, Name] = {name: int(name) if are_integers else name for name in distinct}
    return [list(map(names.__getitem__, column)) for column in columns]


def _truths(cells: list[str], where: Callable[[int], str]) -> Array:
    for cell in dict.fromkeys(cells):
        if cell.casefold() not in _TRUTHS:
            raise InvalidInputError(
                f"{where(cells.index(cell))}: expected true or false as terminal; got {brief(cell)}."
            )
    return np.array([_TRUTHS[cell.casefold()] for cell in cells], bool)
