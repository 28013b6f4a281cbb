"""Finding the row of column names among titles, comments, units and data."""

import re
from collections import Counter
from functools import cache

import numpy as np

from bayesdict.core.arrays import Integers
from bayesdict.io.cells import NO_AND_YES, UNIT, any_number, is_blank
from bayesdict.io.messages import quoted
from bayesdict.io.names import ID_NAME, label_tier, loose, words
from bayesdict.io.request import Request
from bayesdict.io.rows import N_HEAD_ROWS, Rows, is_comment

UNIT_CELL = re.compile(rf"[(\[].*[)\]]|{UNIT}|\w{{1,4}}/\w{{1,3}}|units?|years|:?-+:?")
YES_OR_NO = {word: float(pair.index(word)) for pair in NO_AND_YES[:2] for word in pair}
ORANGE_TYPE = re.compile(r"c(ontinuous)?|d(iscrete)?|s(tring)?|t(ime)?")
ORANGE_ROLE = re.compile(r"c(lass)?|m(eta)?|i(gnore)?|w(eight)?|")
N_HEAD_COLUMNS = 300
MOST_HEADER_ROWS = 3


class Head:
    """The first rows of a table, and the columns in which its data are numbers."""

    def __init__(self, rows: Rows, missing: frozenset[str], first: int = 0) -> None:
        self.rows, self.missing = rows, missing
        self.width = rows.width(first)
        self.span = range(first, min(first + N_HEAD_ROWS, len(rows)))
        self.number = cache(lambda cell: YES_OR_NO.get(cell.lower(), any_number(cell)))
        # The two ends of a wide table say all there is to say.
        self.positions = [
            j for j in range(self.width) if min(j, self.width - j) < N_HEAD_COLUMNS / 2
        ]
        self.regular = [row for row in self.span if self.fits(row)]
        body = [self.cells(row) for row in self.regular[len(self.regular) // 2 :]]
        self.numeric = []
        for j in self.positions:
            n_numbers, n_words = self.count([cells[j] for cells in body])
            if n_numbers >= max(n_words, 1):
                self.numeric.append(j)

    def fits(self, row: int) -> bool:
        """Whether a row has the table's width."""
        return self.rows.separator is None or self.rows.lengths[row] == self.width

    def cells(self, row: int) -> list[str]:
        """A row, padded to the table's width."""
        cells = self.rows[row]
        return cells + [""] * (self.width - len(cells))

    def count(self, cells: list[str]) -> tuple[int, int]:
        """How many of these cells are numbers, and how many are words."""
        filled = [cell for cell in cells if not is_blank(cell) and cell not in self.missing]
        n_numbers = sum(self.number(cell) is not None for cell in filled)
        return n_numbers, len(filled) - n_numbers

    def count_where_numeric(self, cells: list[str]) -> tuple[int, int]:
        """The same, in the numeric columns."""
        return self.count([cells[j] for j in self.numeric])

    def names(self, row: int) -> list[str] | None:
        """A row as one name for each column, if it can be that."""
        cells = self.rows[row]
        if commented := cells[0].startswith(("# ", "% ")) or (
            cells[0] == "#" and len(cells) > self.width
        ):
            cells = ([cells[0][2:]] if cells[0][2:] else []) + cells[1:]
        if len(cells) >= self.width:
            return None if any(cells[self.width :]) else cells[: self.width]
        below = np.array([other for other in self.regular if other > row], dtype=int)
        if self.rows.separator is None or not any(
            any(self.rows[other][len(cells) :]) for other in below
        ):
            return cells + [""] * (self.width - len(cells))
        if len(cells) == self.width - 1 > 1 and not commented:
            # R writes no name over its row names.
            firsts = self.rows.column(0, below).tolist()
            if len(set(firsts)) == len(firsts) and not any(re.match(r"-?\d*\.", f) for f in firsts):
                return ["", *cells]
        return None

    def is_units(self, row: int) -> bool:
        """Whether a row below the names holds units or remarks on them."""
        cells = self.cells(row)
        n_numbers, n_words = self.count_where_numeric(cells)
        are_units = [bool(UNIT_CELL.fullmatch(cell)) for cell in cells if cell]
        if n_numbers == 0 and cells[0] == "Description":  # as in every GCT file
            return True
        # A dash for "no unit" is not a word, since among data it is a gap.
        return n_numbers == 0 and (all(are_units) or n_words >= (1 if any(are_units) else 2))

    def is_types_and_roles(self, row: int) -> bool:
        """Whether this row and the next are the two that Orange writes below the names."""
        if row + 1 >= len(self.rows):
            return False
        types, roles = self.cells(row), self.cells(row + 1)
        # A discrete column may list its values in place of its type.
        are_types = all(ORANGE_TYPE.fullmatch(cell) or " " in cell for cell in types)
        # Features have no role. Without that gap these could be data, such as DNA.
        return are_types and "" in roles and all(map(ORANGE_ROLE.fullmatch, roles))


def find_header(rows: Rows, request: Request) -> tuple[Head, list[str] | None, int]:
    """The table's head, its names if it has any, and the first row after them."""
    if request.header:
        row = int(np.searchsorted(rows.lines, request.header))
        if row == len(rows) or rows.lines[row] != request.header:
            raise ValueError(f"--header names {rows.noun} {request.header}, which is empty.")
        head = Head(rows, request.missing, row)
        return head, head.names(row) or rows[row], row + 1

    head = Head(rows, request.missing)
    first = next((row for row in head.span if not _is_title(head, row)), 0)
    if request.header is None:
        found = _row_of_known_names(head, request.loose_model_names)
        found = _row_of_words(head) if found is None else found
        if found is None and _is_header_of_numbers(head, first):
            found = first
        if found is not None:
            return head, head.names(found), found + 1
        _refuse_misfit_names(head, first)
    return head, None, first


def _is_title(head: Head, row: int) -> bool:
    cells = head.rows[row]
    if is_comment(cells) and not head.fits(row):
        return True
    n_numbers, n_words = head.count(cells)
    return n_numbers == 0 and (not head.fits(row) or n_words == 1 < head.width - 1)


def _row_of_known_names(head: Head, wanted: frozenset[str]) -> int | None:
    if wanted <= {"0", "1", "2", "3"} and len(wanted) <= 3:
        return None  # These could as well be data.
    are_numbers = all(head.number(name) is not None for name in wanted)
    for row in head.span[:20]:
        names = head.names(row) or []
        if wanted <= set(map(loose, names)):
            return row
        if are_numbers and head.count(names)[0] >= len(wanted):
            break  # The data have begun, and a later row could match only by chance.
    return None


def _row_of_words(head: Head) -> int | None:
    """Of the rows above the data with words over its numbers, the one most like names."""
    merits = {}
    block = 0
    for row in head.span:
        block += head.rows.follows_gap(row)
        if (names := head.names(row)) is None:
            continue
        n_numbers, n_words = head.count_where_numeric(names)
        distinct = {name for name in names if name and not UNIT_CELL.fullmatch(name)}
        is_full = sum(map(bool, names)) > min(2, head.width - 1) or n_words == len(head.numeric)
        if n_words > n_numbers and (is_full or 2 * n_words > len(head.numeric)):
            merits[row] = (len(distinct), block, not is_comment(head.rows[row]), -row)
        elif 2 * n_numbers > len(head.numeric) and (is_full or merits):
            break
    return max(merits, key=merits.__getitem__, default=None)


def _is_header_of_numbers(head: Head, row: int) -> bool:
    """Whether a row with no words over the numbers is a header even so: 0, 1, 2 or 400, 410."""
    names = head.names(row)
    below = [head.cells(other) for other in head.regular if other > row]
    if names is None or len(set(names)) < len(names) - names.count(""):
        return False
    is_new = {j: all(cells[j] != names[j] for cells in below) for j in head.positions}
    if not head.numeric:
        return all(is_new.values())
    if not below:
        return False
    if any(
        is_new[j] and (label_tier(names[j]) is not None or ID_NAME.fullmatch(words(names[j])))
        for j in head.positions
        if len(names[j]) > 1 and not any(map(str.isdigit, names[j]))
    ):
        return True

    positions = [j for j in head.numeric if head.number(names[j]) is not None]
    # pandas numbers a column of labels along with the rest.
    if all(name == str(j) for j, name in enumerate(names[1:] if names[0] == "" else names)):
        positions = [j for j in head.positions if names[j]]
    table = np.array([[head.number(r[j]) for j in positions] for r in [names, *below]], float)
    return len(positions) > 1 and _is_scale(table[0], table[1:], np.diff(positions), head, row)


def _is_scale(top: np.ndarray, below: np.ndarray, gaps: np.ndarray, head: Head, row: int) -> bool:
    """Whether numbers run in order along the top row, and are unlike those below them."""
    with np.errstate(all="ignore"):
        steps, steps_below = np.diff(top) / gaps, np.diff(below) / gaps
        if not (np.all(steps > 0) or np.all(steps < 0)) or (below == top).any(axis=0).all():
            return False
        if top[0] in (0, 1) and np.all(steps == 1):
            has_fractions = (below % 1 > 0).any(axis=0).sum() >= min(2, len(top) - 1)
            return bool(has_fractions or len(top) + (top[0] == 0) >= 4)
        low, high = np.fmin.reduce(below), np.fmax.reduce(below)
        is_far = (top > high + 3 * (high - low)) | (top < low - 3 * (high - low))
        is_even = np.allclose(steps, steps[0], rtol=0.02)
        others_are_even = np.isclose(steps_below, steps_below[:, :1], rtol=0.02).all(axis=1).any()
    if len(top) < 3 or others_are_even:
        return False
    if is_far.mean() > 0.9 and (is_even or len(below) >= 5):
        return True
    if is_even and len(top) >= 5:
        raise ValueError(
            f"The evenly spaced numbers in {head.rows.place(row)} may be names or data. "
            f"Give {head.rows.header_flag(head.rows.lines[row])} if they are names, "
            f"or else {head.rows.header_flag(0)}."
        )
    return False


def refuse_names_among_data(head: Head, data: Integers, header_line: int) -> None:
    """Stop if, in every column of categories, the first rows have words that no other row has."""
    rows = head.rows
    columns = [rows.column(j, data) for j in head.positions if j not in head.numeric]
    for n_top in range(min(MOST_HEADER_ROWS, len(data) // 5), 0, -1):
        categorical = [cells for cells in columns if _holds_categories(cells[n_top:][:N_HEAD_ROWS])]
        tops = [(word, cells[n_top:]) for cells in categorical for word in {*cells[:n_top]}]
        # Below a header, or over several rows, one such word is just a rare class.
        is_enough = len(tops) > (1 if header_line or n_top > 1 else 0)
        if is_enough and not any(is_blank(word) or (rest == word).any() for word, rest in tops):
            last = data[n_top - 1]
            raise ValueError(
                f"The words in {rows.place(last)}, such as {quoted(categorical[0][n_top - 1])}, "
                f"are in no later {rows.noun}, so they may be names or data. "
                f"Give {rows.header_flag(rows.lines[last])} if they are names, "
                f"or else {rows.header_flag(header_line)}."
            )


def _holds_categories(cells: np.ndarray) -> bool:
    """Whether the words recur so often that a new one would be a surprise."""
    counts = Counter(cell for cell in cells.tolist() if not is_blank(cell))
    return 20 * list(counts.values()).count(1) < counts.total()


def _refuse_misfit_names(head: Head, first: int) -> None:
    """Names that do not match the data mean that one or the other is wrongly split."""
    rows, above = head.rows, first - 1
    if first and not rows.follows_gap(first) and not is_comment(rows[above]):
        n_names = sum(map(bool, rows[above]))
        if n_names > 1:
            raise ValueError(
                f"At {rows.place(above)} there are {n_names} names, over rows of {head.width} "
                "cells. Correct them, give --separator, or give --header 0 if that is a title."
            )
