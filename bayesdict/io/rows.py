"""The rows of a text table or a sheet, of whatever lengths they have."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from bayesdict.core.arrays import Integers
from bayesdict.io.limits import check_shape
from bayesdict.io.table import TEXT

N_HEAD_ROWS = 200
COMMENT_MARKS = ("#", "//", "%", "```")


class Rows:
    """The rows that are not blank, end to end in one array: a quarter of the memory of lists."""

    def __init__(
        self, numbered: Iterable[tuple[int, list[str]]], noun: str, separator: str | None
    ) -> None:
        self.noun = noun  # what the file calls a row
        self.separator = separator  # None in a sheet, where a row ends at its last value
        chunks, lengths, lines = [], [], []
        pending: list[str] = []
        for line, row in numbered:
            if any(map(str.strip, row)):
                pending += map(str.strip, row)
                lengths.append(len(row))
                lines.append(line)
            if len(pending) > 2**16:
                chunks.append(np.array(pending, dtype=TEXT))
                check_shape("A table", sum(map(len, chunks)), bytes_each=64)
                pending = []
        if not lines:
            raise ValueError("It is empty.")
        self.cells = np.concatenate([*chunks, np.array(pending, dtype=TEXT)])
        self.starts, self.lengths = np.cumsum(lengths) - lengths, np.array(lengths)
        self.lines = np.array(lines)  # each row's number in the file, from 1

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> list[str]:
        return self.cells[self.starts[row] : self.starts[row] + self.lengths[row]].tolist()

    def replace(self, row: int, cells: list[str]) -> None:
        """Overwrite a row with one that is no longer."""
        self.cells[self.starts[row] : self.starts[row] + len(cells)] = cells
        self.lengths[row] = len(cells)

    def place(self, row: int) -> str:
        """Where a row is in the file."""
        return f"{self.noun} {self.lines[row]}"

    def header_flag(self, line: int) -> str:
        """The flags that put the names on this line. --header alone never turns a table."""
        return "--samples columns " * (self.noun == "column") + f"--header {line}"

    def follows_gap(self, row: int) -> bool:
        """Whether a blank line comes just before this row."""
        return row > 0 and self.lines[row] > self.lines[row - 1] + 1

    def column(self, position: int, rows: Integers) -> np.ndarray:
        """One cell of each of these rows, empty where the row is too short."""
        present = self.lengths[rows] > position
        cells = self.cells[self.starts[rows] + position * present]
        cells[~present] = ""
        return cells

    def width(self, first: int = 0) -> int:
        """The number of columns, judging by the rows from ``first`` on."""
        if self.separator is None:
            return int(self.lengths[first:].max())
        head = [self[row] for row in range(first, min(first + N_HEAD_ROWS, len(self)))]
        return usual_length([row for row in head if not is_comment(row)] or head)


def usual_length(rows: list[list[str]]) -> int:
    """The commonest length, leaning to the longer: titles and notes are short."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda length: counts[length] ** 2 * length)


def is_comment(row: list[str]) -> bool:
    """Whether a row begins as comments do."""
    return row[0].startswith(COMMENT_MARKS)
