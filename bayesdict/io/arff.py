"""Weka's ARFF. SciPy's reader lacks its strings, escapes and sparse rows."""

import re
from collections.abc import Iterator

import numpy as np

from bayesdict.io.cells import parse_column
from bayesdict.io.decoding import lines_of
from bayesdict.io.limits import check_table
from bayesdict.io.messages import counted, quoted
from bayesdict.io.names import made_distinct
from bayesdict.io.request import Request
from bayesdict.io.rows import Rows
from bayesdict.io.table import Column, Table

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
ATTRIBUTE = re.compile(
    rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}}|(numeric|real|integer|string|date)\b)",
    re.IGNORECASE,
)
TOKEN = re.compile(rf"{QUOTED}|%.*|[^\s,%]+")


def is_arff(text: str) -> bool:
    """Whether the first line that is not a comment begins an ARFF header."""
    lines = (line.strip() for line in lines_of(text))
    first = next((line for line in lines if line and not line.startswith("%")), "")
    return first.lower().startswith(("@relation", "@attribute"))


def read_arff(text: str, request: Request) -> Table:
    """The table in an ARFF file."""
    stripped = enumerate(map(str.strip, lines_of(text)), 1)
    lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    names, kinds = _read_attributes(lines)
    check_table(text.count("\n") - len(names), len(names))
    # What a sparse row omits is 0, which for a nominal attribute is its first value.
    zeros = [kind[0] if isinstance(kind, list) else "0" for kind in kinds]
    rows = Rows.collect(((n, _read_row(n, line, zeros)) for n, line in lines), "line", ",")

    table = Table([], len(rows), rows.place)
    for position, (name, kind) in enumerate(zip(made_distinct(names), kinds, strict=True)):
        cells = rows.column(position, np.arange(len(rows)))
        if kind in ("numeric", "real", "integer"):
            column = parse_column(name, position, cells, ".", request.missing)
            wrong = column.first_dirty if column.numbers is None else None
        else:
            for mark in ("?", *request.missing):
                cells[cells == mark] = ""
            column = Column(name, position, written=cells, first_dirty=0)
            wrong = None
            if isinstance(kind, list):
                column.categories, allowed = kind, {"", *kind}
                wrong = next((i for i, c in enumerate(cells.tolist()) if c not in allowed), None)
        if wrong is not None:
            raise ValueError(f"{table.describe_cell(column, wrong)}, against its @attribute line.")
        table.columns.append(column)
    return table


def _read_attributes(lines: Iterator[tuple[int, str]]) -> tuple[list[str], list[str | list[str]]]:
    """Each attribute's name, and its type or its list of values."""
    names: list[str] = []
    kinds: list[str | list[str]] = []
    for number, line in lines:
        if line.lower().startswith("@data") and names:
            return names, kinds
        if (found := ATTRIBUTE.match(line)) and (found[3] or _split(found[2])):
            names.append(_unquoted(found[1]))
            kinds.append(found[3].lower() if found[3] else list(dict.fromkeys(_split(found[2]))))
        elif not line.lower().startswith("@relation"):
            raise ValueError(
                f"Line {number} should declare a numeric, nominal, string or date @attribute, "
                f"and is {quoted(line)}."
            )
    raise ValueError("It has no @data line.")


def _read_row(number: int, line: str, zeros: list[str]) -> list[str]:
    if line.startswith("{") and line.endswith("}"):
        cells, tokens = zeros.copy(), _split(line[1:-1])
        indices = [int(index) if index.isdecimal() else len(cells) for index in tokens[::2]]
        if len(tokens) % 2 or max(indices, default=0) >= len(cells):
            raise ValueError(f"Line {number} should pair attribute numbers with values.")
        for index, value in zip(indices, tokens[1::2], strict=True):
            cells[index] = value
        return cells
    cells = _split(line)
    if len(cells) != len(zeros):
        raise ValueError(
            f"Line {number} has {counted(len(cells), 'value')} for "
            f"{counted(len(zeros), 'attribute')}: {quoted(line)}."
        )
    return cells


def _split(line: str) -> list[str]:
    return [_unquoted(token) for token in TOKEN.findall(line) if token[0] != "%"]


def _unquoted(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", token[1:-1]).strip()
    return token
