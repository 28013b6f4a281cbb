"""Excel workbooks, through openpyxl."""

import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from bayesdict.io.layout import tabulate
from bayesdict.io.messages import listed, quoted, reporting_damage
from bayesdict.io.names import Directory
from bayesdict.io.request import Request
from bayesdict.io.rows import N_HEAD_ROWS, Rows
from bayesdict.io.table import Table
from bayesdict.io.text import tidy

KIND = "an xlsx workbook"
EXCEL_MAX_ROWS = 2**20


def read_xlsx(path: Path, request: Request) -> Table:
    """The table on the chosen sheet, or on the only sheet that has one."""
    from openpyxl import load_workbook

    # Given an open file, openpyxl does not mind the extension. It warns of styles that it drops.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        with reporting_damage(KIND):
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
            formulas = load_workbook(file, read_only=True)
        sheet = _choose_sheet(sheets, request)
        values = list(_value_rows(sheet))
        if any(None in row.values() for row in values):
            _refuse_formulas(values, _value_rows(formulas[sheet.title]))
    # A stored 1.234 must not be taken for thousands, whatever the cells of text suggest.
    stored = (repr(value) for row in values for value in row.values() if isinstance(value, float))
    if not request.decimal and any(re.search(r"\.\d{3}$", number) for number in stored):
        request = request._replace(decimal=".")
    texts = (_text_row(row, request.decimal or ".") for row in values)
    table = tabulate(Rows.of(enumerate(texts, 1), "row", None), request)
    if len(sheets) > 1:
        table.notes.insert(0, f"sheet {quoted(sheet.title)}")
    return table


def _value_rows(sheet: Any) -> Iterator[dict[int, Any]]:
    """Each row's stored cells by column. None may be a formula whose result was not saved."""
    # The size that a sheet declares is often wrong, and openpyxl would cut or pad to it.
    sheet.reset_dimensions()
    with reporting_damage(KIND):
        for number, row in enumerate(sheet.iter_rows()):
            if number >= EXCEL_MAX_ROWS:
                raise ValueError(f"a sheet has at most {EXCEL_MAX_ROWS:,} rows")
            stored = (cell for cell in row if hasattr(cell, "column"))
            yield {c.column: c.value for c in stored if c.value is not None or c.data_type == "n"}


def _choose_sheet(sheets: list[Any], request: Request) -> Any:
    if request.sheet:
        directory = Directory("sheet", [sheet.title for sheet in sheets], len(sheets))
        return sheets[directory.find("--sheet", request.sheet[0])]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    tables = [sheet for sheet in visible if _has_table(sheet)] or visible[:1]
    if len(tables) != 1:
        titles = listed(quoted(sheet.title) for sheet in tables or sheets)
        raise ValueError(f"The table could be on any of the sheets {titles}. Choose with --sheet.")
    return tables[0]


def _has_table(sheet: Any) -> bool:
    rows = islice(_value_rows(sheet), N_HEAD_ROWS)
    filled = [[str(value) for value in row.values() if value is not None] for row in rows]
    wide = [row for row in filled if len(row) > 1]
    return len(wide) > 1 and any(text[-1:].isdigit() for row in wide for text in row)


def _text_row(row: dict[int, Any], decimal: str) -> list[str]:
    """A row as a text file would hold it."""
    cells = [""] * max((j for j, value in row.items() if value is not None), default=0)
    for j, value in row.items():
        if isinstance(value, float):
            cells[j - 1] = repr(value).removesuffix(".0").replace(".", decimal)
        elif value is not None:
            cells[j - 1] = tidy(str(value)).removesuffix(" 00:00:00")  # A date has no time.
    return cells


def _refuse_formulas(values: list[dict[int, Any]], formulas: Iterator[dict[int, Any]]) -> None:
    from openpyxl.utils import get_column_letter

    for number, (results, row) in enumerate(zip(values, formulas, strict=True), 1):
        for j, result in results.items():
            if result is None and row.get(j):
                raise ValueError(
                    f"Cell {get_column_letter(j)}{number} holds the formula {quoted(row[j])} but "
                    "not its result. Open the workbook in a spreadsheet program and save it again."
                )
