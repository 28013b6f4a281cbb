"""Weka's ARFF. SciPy's reader lacks its strings, escapes and sparse rows."""

import re
from collections.abc import Iterator

import numpy as np

from bayesdict.io.cells import parse_column
from bayesdict.io.limits import check_table
from bayesdict.io.messages import counted, quoted
from bayesdict.io.names import made_distinct
from bayesdict.io.request import Request
from bayesdict.io.rows import Rows
from bayesdict.io.table import Table
from bayesdict.io.text import statements

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
VALUE = re.compile(rf"{QUOTED}|[^\s,%{{}}]+")
# Values and commas, up to a brace or a comment.
VALUES = rf"(?:{VALUE.pattern}|[\s,])*+"
ATTRIBUTE = re.compile(
    rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(?:\{{({VALUES})\}}|(numeric|real|integer|string|date)\b)",
    re.IGNORECASE,
)
ROW = re.compile(
    rf"(?:\{{(?P<sparse>{VALUES})\}}[\s,]*|(?P<dense>{VALUES}))(?P<weight>\{{[^{{}}]*\}})?\s*(%.*)?"
)
COMMENT_LINE = r"^\s*%.*"


def is_arff(text: str) -> bool:
    """Whether the first line that is not a comment begins an ARFF header."""
    _, first = next(statements(text, COMMENT_LINE), (0, ""))
    return first.lower().startswith(("@relation", "@attribute"))


def read_arff(text: str, request: Request) -> Table:
    """The table in an ARFF file."""
    lines = statements(text, COMMENT_LINE)
    names, declared = _read_attributes(lines)
    check_table(text.count("\n") - len(names), len(names))
    notes: list[str] = []
    # What a sparse row omits is 0, which for a nominal attribute is its first value.
    zeros = [categories[0] if categories else "0" for categories in declared]
    rows = Rows.of(_read_rows(lines, zeros, notes), "line", ",")
    table = Table([], len(rows), rows.place, notes)
    for j, name in enumerate(made_distinct(names)):
        column = parse_column(name, j, rows.column(j, np.arange(len(rows))), request, declared[j])
        wrong = column.first_dirty if column.numbers is None else None
        if column.categories and (others := {*column.text.tolist()} - {"", *column.categories}):
            wrong = next(row for row, cell in enumerate(column.text.tolist()) if cell in others)
        if wrong is not None:
            raise ValueError(f"{table.describe_cell(column, wrong)}, against its @attribute line.")
        table.columns.append(column)
    return table


def _read_attributes(lines: Iterator[tuple[int, str]]) -> tuple[list[str], list[list[str] | None]]:
    """Each attribute's name and categories: an empty list for other text, and None for numbers."""
    names: list[str] = []
    declared: list[list[str] | None] = []
    for number, line in lines:
        if line.lower().startswith("@data") and names:
            return names, declared
        if (found := ATTRIBUTE.match(line)) and (found[3] or _split(found[2])):
            names.append(_unquoted(found[1]))
            is_numeric = (found[3] or "").lower() in ("numeric", "real", "integer")
            declared.append(None if is_numeric else list(dict.fromkeys(_split(found[2] or ""))))
        elif not line.lower().startswith("@relation"):
            raise ValueError(
                f"Line {number} should declare a numeric, nominal, string or date @attribute, "
                f"and is {quoted(line)}."
            )
    raise ValueError("It has no @data line.")


def _read_rows(
    lines: Iterator[tuple[int, str]], zeros: list[str], notes: list[str]
) -> Iterator[tuple[int, list[str]]]:
    for number, line in lines:
        if not (row := ROW.fullmatch(line)):
            raise ValueError(f"Line {number} has a stray brace: {quoted(line)}.")
        if row["weight"] and not notes:
            notes.append("ignored the rows' weights")
        cells = _split(row["sparse"] or row["dense"] or "")
        if row["sparse"] is not None:
            indices = [int(index) if index.isdecimal() else len(zeros) for index in cells[::2]]
            if len(cells) % 2 or max(indices, default=0) >= len(zeros):
                raise ValueError(f"Line {number} should pair attribute numbers with values.")
            given = dict(zip(indices, cells[1::2], strict=True))
            cells = [given.get(j, zero) for j, zero in enumerate(zeros)]
        if len(cells) != len(zeros):
            raise ValueError(
                f"Line {number} has {counted(len(cells), 'value')} for "
                f"{counted(len(zeros), 'attribute')}: {quoted(line)}."
            )
        yield number, cells


def _split(values: str) -> list[str]:
    return [_unquoted(value) for value in VALUE.findall(values)]


def _unquoted(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", token[1:-1]).strip()
    return token
