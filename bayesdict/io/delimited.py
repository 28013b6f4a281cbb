"""Splitting text into cells at commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from bayesdict.io.cells import any_number, is_blank
from bayesdict.io.plain import split_plain
from bayesdict.io.rows import N_HEAD_ROWS, Rows, is_comment, usual_length
from bayesdict.io.text import lines_of

# Commas and spaces also occur inside cells, so they need better evidence.
SEPARATOR_WEIGHTS = {",": 1.0, "\t": 2.0, ";": 2.0, "|": 2.0, " ": 0.95}
SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def split_text(text: str, separator: str | None) -> Rows:
    """The rows of a text table."""
    if declared := re.match(r'"?sep=(.)"?[,;\t ]*(?=\n)', text, re.IGNORECASE):
        separator, text = separator or declared[1], text[declared.end() :]
    if separator is None:
        separator = max(SEPARATOR_WEIGHTS, key=lambda candidate: _merit(text, candidate))
    separator = SEPARATOR_WORDS.get(separator, separator)
    if not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"--separator must be one character, tab or space; got {separator!r}.")
    if (rows := split_plain(text, separator)) is not None:
        return rows
    return Rows.of(_split(lines_of(text), separator), "line", separator)


def _split(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    else:
        # Whole quoted cells, so that a doubled quote inside one is not taken for its end.
        padding = re.compile(f'("(?:[^"]|"")*+")(?: +(?={re.escape(separator)}|$))?')
        lines = (padding.sub(r"\1", line) if '" ' in line else line for line in lines)
    # Unless it is strict, the reader lets a stray quote swallow the lines after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"Line {line} has a stray quote or an overlong cell ({error}). "
            f"Correct it, or give --separator if that is not {separator!r}."
        ) from None


def _merit(text: str, separator: str) -> float:
    """High if the separator gives rows of one length, full of numbers."""
    rows = []
    with suppress(ValueError):
        split = (row for _, row in _split(lines_of(text), separator) if "".join(row).strip())
        for row in islice(split, N_HEAD_ROWS):
            rows.append(row)  # one by one, to keep what came before a stray quote
    rows = [row for row in rows if not is_comment(row)] or rows
    if not rows or (width := usual_length(rows)) == 1:
        return 0
    regular = [row for row in rows if len(row) == width]
    cells = [cell.strip() for row in regular[-20:] for cell in row[:50]]
    # Empty cells are weak evidence: any run of a mark in some text would give them.
    n_numbers = cells.count("") / 4
    n_numbers += sum(is_blank(cell) or any_number(cell) is not None for cell in cells if cell)
    regularity = len(regular) / len(rows)
    return SEPARATOR_WEIGHTS[separator] * regularity * (0.1 + n_numbers / len(cells))
