"""CSV that a spreadsheet opens rightly: it runs no text, and turns none into a number or date."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

Row = Sequence[str | float]

MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# The e of 1e5, and the T between a date and a time.
LETTER_IN_A_NUMBER = r"(?<=[\d.])[et](?=[\d+-])"
# What a spreadsheet would take for a formula, a truth value, a number, a date or a time.
NOT_TEXT = re.compile(
    r"[\s'=+\-@＝＋－＠#].*|true|false|"
    rf"(?=.*\d)(?:[\W\d]|{LETTER_IN_A_NUMBER}|[ap]m|(?>{MONTH}))+",
    re.IGNORECASE | re.DOTALL,
)
# A number that it shows just as it is written, and which therefore needs no guard.
PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,10}")
# Some spreadsheets split at these too, but never within quotes.
OTHER_SEPARATORS = re.compile(r"[;\s]")


def csv_text(rows: Iterable[Row]) -> str:
    """The rows as CSV."""
    text = io.StringIO()
    plain = csv.writer(text, lineterminator="\n")
    quoting = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        may_split = any(OTHER_SEPARATORS.search(cell) for cell in row if isinstance(cell, str))
        writer = quoting if may_split else plain
        writer.writerow(map(_guarded, row))
    return text.getvalue()


def write_csv(path: Path, rows: Iterable[Row]) -> None:
    """Write the rows to a file."""
    from bayesdict.core.files import atomic_write

    text = csv_text(rows)
    # Excel reads UTF-8 as such only after a byte-order mark.
    encoding = "utf-8" if text.isascii() else "utf-8-sig"
    with atomic_write(path) as file:
        file.write(text.encode(encoding, "backslashreplace"))


def _guarded(cell: str | float) -> str | float:
    """A leading apostrophe tells a spreadsheet that the cell is text."""
    if isinstance(cell, str) and NOT_TEXT.fullmatch(cell) and not PLAIN_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
