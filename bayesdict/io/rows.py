"""The rows of a text table or a sheet, of whatever lengths they have."""

from array import array
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bayesdict.core.arrays import Flags, Integers
from bayesdict.io.cells import MARKS
from bayesdict.io.limits import check_cells
from bayesdict.io.table import TEXT

N_HEAD_ROWS = 200
COMMENT_MARKS = ("#", "//", "%", "```")
# A column of cells up to this long is copied out all at once. Row n of the masks keeps n bytes.
WIDEST_WINDOW = 64
MASKS = np.tri(WIDEST_WINDOW + 1, WIDEST_WINDOW, -1, dtype=np.uint8)


class Rows:
    """The rows that are not blank. Each cell is a span of one run of UTF-8 bytes."""

    def __init__(
        self,
        content: bytearray,
        spans: Integers,
        lengths: Integers,
        lines: Integers,
        noun: str,
        separator: str | None,
    ) -> None:
        if not len(lines):
            raise ValueError("It is empty.")
        self.content = content + bytes(WIDEST_WINDOW)  # So that the last cell has a window too.
        self.windows = sliding_window_view(np.frombuffer(self.content, np.uint8), WIDEST_WINDOW)
        self.spans = spans  # where each cell begins, and in a second row where it ends
        self.starts = np.cumsum(lengths) - lengths  # each row's first cell
        self.lengths = lengths
        self.lines = lines  # each row's number in the file, from 1
        self.noun = noun  # what the file calls a row
        self.separator = separator  # None in a sheet, where a row ends at its last value

    @classmethod
    def of(
        cls, numbered: Iterable[tuple[int, list[str]]], noun: str, separator: str | None
    ) -> "Rows":
        """From each line's number and cells."""
        content = bytearray()
        sizes, lengths, lines = array("q"), array("q"), array("q")
        n_checked = 0
        for line, row in numbered:
            cells = [cell.strip().encode() for cell in row]
            if any(cells):
                content += b"".join(cells)
                sizes.extend(map(len, cells))
                lengths.append(len(row))
                lines.append(line)
            if len(sizes) > n_checked + 2**16:
                n_checked = len(sizes)
                check_cells(n_checked)
        ends = np.cumsum(sizes)
        spans = np.array([ends - sizes, ends])
        return cls(content, spans, np.array(lengths), np.array(lines), noun, separator)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> list[str]:
        return self._texts(self._spans_of(row))

    def _spans_of(self, row: int) -> Integers:
        return self.spans[:, self.starts[row] : self.starts[row] + self.lengths[row]]

    def _texts(self, spans: Integers) -> list[str]:
        return [self.content[begin:end].decode() for begin, end in spans.T.tolist()]

    def drop_empty_cells(self, row: int) -> None:
        """Close up the row's other cells."""
        spans = self._spans_of(row)
        filled = spans[:, spans[0] < spans[1]]
        self.lengths[row] = filled.shape[1]
        self._spans_of(row)[:] = filled

    def marks_from(self, row: int) -> str:
        """Of the marks that can spoil a plain number, those that this row or a later one has."""
        begin = self.spans[0, self.starts[row]]
        return "".join(mark for mark in MARKS if self.content.find(ord(mark), begin) >= 0)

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
        spans = self.spans.take(self.starts[rows] + position * present, axis=1)
        spans *= present
        sizes = spans[1] - spans[0]
        widest = sizes.max(initial=1)
        if widest > WIDEST_WINDOW:
            return np.array(self._texts(spans), dtype=TEXT)
        cells = self.windows[spans[0], :widest] * MASKS[sizes, :widest]
        return cells.view(f"S{widest}").ravel().astype(TEXT)

    def begin_with(self, prefixes: tuple[str, ...], rows: Integers) -> Flags:
        """Whether each of these rows has a first cell that begins in one of these ways."""
        initials = self.windows[self.spans[0, self.starts[rows]], 0]
        found = np.isin(initials, [prefix.encode()[0] for prefix in prefixes])
        found[found] = [cell.startswith(prefixes) for cell in self.column(0, rows[found]).tolist()]
        return found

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
