"""Numbers as people write them in a spreadsheet: 0.3, 0,3, 30%, 1/3, 1,200.50, 1.200,50 or 1 200.

"1,200" alone could be either of two numbers. The file's other numbers decide; if they do not, it is an error.
"""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from rl.errors import InvalidInputError, brief
from rl.runtime.spaces import Array

_PATTERNS = {
    mark: re.compile(
        rf"(?P<sign>[-+]?)(?P<whole>[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|\d*)(?:[{mark}](?P<part>\d*))?"
        r"(?P<exponent>[eE][-+]?\d{1,3})? ?(?P<percent>%?)(?:/(?P<divisor>[1-9]\d{0,20}))?",
        re.ASCII,
    )
    for mark, group in [(".", ","), (",", ".")]
}
_PLAIN = re.compile(r"[-+0-9eE.]*+|[-+0-9eE,]*+")
_SAMPLE = 1000
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{NBSP}\N{NNBSP}\N{RIGHT SINGLE QUOTATION MARK}", "--  '")


def read_numbers(columns: dict[str, list[str]], where: Callable[[int], str], delimiter: str) -> dict[str, Array]:
    def refuse(cell: str, problem: str) -> InvalidInputError:
        name = next(name for name, cells in columns.items() if cell in cells)
        return InvalidInputError(f"{where(columns[name].index(cell))}: the {name} {brief(cell)} {problem}")

    plain = {name: array for name, cells in columns.items() if (array := _read_plain(cells)) is not None}
    telling = [cells[:_SAMPLE] if name in plain else cells for name, cells in columns.items()]
    readings = {cell: _readings(cell) for cells in telling for cell in dict.fromkeys(cells)}
    # For each decimal mark, a cell that cannot be read with the other.
    witnesses = {mark: cell for cell, values in reversed(readings.items()) if len(values) == 1 for mark in values}
    if len(witnesses) > 1:
        raise refuse(witnesses[","], f"has a decimal comma, but {witnesses['.']!r} has a decimal point.")
    mark = next(iter(witnesses), ".")
    for cell, values in readings.items():
        if not values:
            raise refuse(cell, "is not a number.")
        # Where commas part the cells, a point is no thousands separator.
        is_settled = witnesses or (delimiter == "," and "," not in cell)
        if not is_settled and len(set(values.values())) > 1:
            raise refuse(
                cell,
                f"could be {values['.']:g} or {values[',']:g}. Drop the thousands separator, or add a decimal.",
            )
    return {
        name: plain[name] if name in plain else np.array([readings[cell][mark] for cell in cells], float)
        for name, cells in columns.items()
    }


def _read_plain(cells: list[str]) -> Array | None:
    """Quickly, for a computed column of millions: bare numbers, whose first few show what its one mark means."""
    if _PLAIN.fullmatch("".join(cells)) and any(len(_readings(cell)) == 1 for cell in cells[:_SAMPLE]):
        with suppress(ValueError):
            return np.array([float(cell.replace(",", ".")) for cell in cells])
    return None


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that it can be read with."""
    plain, values = cell.translate(_TYPOGRAPHY), {}
    for mark, pattern in _PATTERNS.items():
        if (found := pattern.fullmatch(plain)) and (found["whole"] or found["part"]):
            whole = re.sub(r"\D", "", found["whole"])
            value = float(f"{found['sign']}{whole}.{found['part'] or 0}{found['exponent'] or ''}")
            values[mark] = value / (100 if found["percent"] else 1) / int(found["divisor"] or 1)
    return values
