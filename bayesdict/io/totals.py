"""Telling a line of totals from a sample or a gene that is merely called Max."""

import re
from collections.abc import Callable

import numpy as np

from bayesdict.core.arrays import Floats, Integers
from bayesdict.io.cells import any_number, is_blank, parse_number
from bayesdict.io.rows import Rows

STATISTICS: dict[str, list[Callable[[Floats], float]]] = {
    "subtotal.*|(grand ?)?(totals?|sum|summe|gesamt)": [np.sum, len],
    "mean|average|avg": [np.mean],
    "median": [np.median],
    "std|sd": [np.std, lambda column: column.std(ddof=1)],
    "min": [np.min],
    "max": [np.max],
    "count": [len],
}
N_LAST_ROWS = 10


def without_totals(rows: Rows, data: Integers, notes: list[str]) -> Integers:
    """The rows of data, less the subtotals among them and the totals at their end."""
    is_subtotal = rows.begin_with(("Subtotal",), data)
    is_last = np.arange(len(data)) >= len(data) - N_LAST_ROWS
    keep = np.ones(len(data), dtype=bool)
    section = 0
    for index in np.flatnonzero(is_subtotal | is_last).tolist():
        start = section if is_subtotal[index] else 0
        cells = rows[data[index]]
        if not (statistics := _statistics_named(cells)):
            continue
        above = data[start:index][keep[start:index]]
        if _shares_a_word(rows, cells, above):
            continue
        if any(_sums_up(rows, cells, above, statistics, decimal) for decimal in ".,"):
            keep[index] = False
            section = index + 1
        else:
            notes.append(f"kept {rows.place(data[index])}, which is named like a total but is none")
    return data[keep]


def _statistics_named(cells: list[str]) -> list[Callable[[Floats], float]]:
    word = next(filter(None, cells)).lower().removesuffix(":")
    return next((found for names, found in STATISTICS.items() if re.fullmatch(names, word)), [])


def _shares_a_word(rows: Rows, cells: list[str], above: Integers) -> bool:
    """Whether the row has a class, or any other word, that the samples have."""
    words = {j: c for j, c in enumerate(cells) if not is_blank(c) and any_number(c) is None}
    return any((rows.column(j, above) == word).any() for j, word in words.items())


def _sums_up(
    rows: Rows,
    cells: list[str],
    above: Integers,
    statistics: list[Callable[[Floats], float]],
    decimal: str,
) -> bool:
    """Whether each number in the row is such a statistic of its column, as far as it is written."""
    written = {j: c for j, c in enumerate(cells) if any_number(c) is not None}
    for j, cell in written.items():
        claimed = _numbers([cell], decimal)
        column = _numbers(rows.column(j, above).tolist(), decimal)
        if not len(claimed) or not len(column):
            return False
        n_decimals = len(re.split(r"\D", cell.partition(decimal)[2])[0])
        # A spreadsheet adds up more digits than it shows.
        tolerance = 0.5 * 10.0**-n_decimals + 1e-3 * abs(claimed[0])
        with np.errstate(all="ignore"):
            values = [statistic(column) for statistic in statistics[: len(column)]]
            if not any(abs(value - claimed[0]) <= tolerance for value in values):
                return False
    return bool(written)


def _numbers(cells: list[str], decimal: str) -> Floats:
    parsed = (parse_number(cell, decimal) for cell in cells)
    numbers = np.array([number for number, _ in filter(None, parsed)])
    return numbers[np.isfinite(numbers)]
