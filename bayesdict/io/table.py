"""Columns of equal length: what every format is read into."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayesdict.core.arrays import Flags, Floats
from bayesdict.io.messages import quoted
from bayesdict.io.names import Directory
from bayesdict.io.request import Key

TEXT = np.dtypes.StringDType()


@dataclass(eq=False)
class Column:
    """One column, as numbers, as text or as both."""

    name: str
    position: int
    numbers: Floats | None = None  # NaN where missing; None unless most cells are numbers
    written: np.ndarray | None = None  # "" where missing; None if the file stores numbers
    first_dirty: int | None = None  # the first row that is neither missing nor a number
    worded: bool = False  # the numbers stand for text such as "yes" or "5 mg"
    categories: list[str] | None = None  # as the file declares them

    @property
    def title(self) -> str:
        """The name, or else the position."""
        return self.name or f"column {self.position + 1}"

    def __str__(self) -> str:
        return quoted(self.name) if self.name else self.title

    @property
    def is_numeric(self) -> bool:
        """Whether every cell is a plain number or missing."""
        return self.numbers is not None and self.first_dirty is None and not self.worded

    @property
    def text(self) -> np.ndarray:
        """The cells as text."""
        if self.written is not None:
            return self.written
        texts = [repr(number).removesuffix(".0") for number in self.values.tolist()]
        return np.array(["" if text == "nan" else text for text in texts], dtype=TEXT)

    @property
    def values(self) -> np.ndarray:
        """The numbers if the column is numeric, or else the text."""
        return self.numbers if self.numbers is not None and self.is_numeric else self.text

    @property
    def known(self) -> Flags:
        """Which rows have a value."""
        return ~np.isnan(self.values) if self.is_numeric else self.values != ""

    @cached_property
    def is_whole(self) -> bool:
        """Whether it holds only integers that a float stores exactly."""
        if not self.is_numeric:
            return False
        numbers = self.values[self.known]
        return bool(np.all((numbers == np.round(numbers)) & (np.abs(numbers) < 2**53)))

    @property
    def is_padded(self) -> bool:
        """Whether it holds integers with leading zeros, as codes have and measurements do not."""
        if self.written is None or not self.is_whole:
            return False
        text = self.written
        is_long = np.strings.isdigit(text) & (np.strings.str_len(text) > 1)
        return bool((is_long & np.strings.startswith(text, "0")).any())

    @cached_property
    def n_distinct(self) -> int:
        """How many different values it holds."""
        return len(set(self.values[self.known].tolist()))

    @property
    def is_unique(self) -> bool:
        """Whether every row has a value of its own."""
        return self.n_distinct == len(self.values)


@dataclass
class Table:
    """A file's columns, before any is given a role."""

    columns: list[Column]
    n_rows: int
    place: Callable[[int], str]  # where a row is in the file, for messages
    notes: list[str] = field(default_factory=list)
    beside: list[Column] = field(default_factory=list)  # vectors that are not in the matrix
    label: Column | None = None  # if the format says which it is
    was_chosen: bool = False  # --features named the whole matrix, and not columns of it
    is_sparse: bool = False  # columns are named by index, and absent ones are 0

    @cached_property
    def is_named(self) -> bool:
        """Whether the file names its columns."""
        return any(column.name for column in self.columns)

    @cached_property
    def all_columns(self) -> list[Column]:
        """The columns, and then the vectors beside them."""
        return self.columns + self.beside

    @cached_property
    def directory(self) -> Directory:
        """The titles of ``all_columns``."""
        return Directory("column", [c.title for c in self.all_columns], len(self.columns))

    def find(self, flag: str, keys: list[Key]) -> list[Column]:
        """The columns that a flag names, each once."""
        return [self.all_columns[place] for place in self.directory.find_all(flag, keys)]

    def describe_cell(self, column: Column, row: int) -> str:
        """The start of a message about one cell."""
        where = f"column {column}" if column.name else column
        return f"At {self.place(row)}, {where} holds {quoted(column.text[row])}"
