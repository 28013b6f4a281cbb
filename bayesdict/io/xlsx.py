"""Excel workbooks, through openpyxl."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from bayesdict.io.decoding import tidy
from bayesdict.io.layout import tabulate
from bayesdict.io.limits import check_workbook
from bayesdict.io.messages import listed, quoted, reporting_damage
from bayesdict.io.names import Directory
from bayesdict.io.request import Request
from bayesdict.io.rows import N_HEAD_ROWS, Rows
from bayesdict.io.table import Table

KIND = "an xlsx workbook"
EXCEL_MAX_ROWS = 2**20


def read_xlsx(path: Path, request: Request) -> Table:
    """The table on the chosen sheet, or on the only sheet that has one."""
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        check_workbook(archive)
    # Given an open file, openpyxl does not mind the extension. It warns of styles that it drops.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        with reporting_damage(KIND):
            results = openpyxl.load_workbook(file, read_only=True, data_only=True)
            formulas = openpyxl.load_workbook(file, read_only=True)
        with closing(results), closing(formulas):
            sheet = _choose_sheet(results.worksheets, request)
            unsaved: set[tuple[int, int]] = set()
            rows = Rows.collect(_text_rows(sheet, request.decimal or ".", unsaved), "row", None)
            if unsaved:
                _refuse_formulas(formulas[sheet.title], unsaved)
    table = tabulate(rows, request)
    if len(results.worksheets) > 1:
        table.notes.insert(0, f"sheet {quoted(sheet.title)}")
    return table


def _cell_rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    # The size that a sheet declares is often wrong, and openpyxl would cut or pad to it.
    sheet.reset_dimensions()
    with reporting_damage(KIND):
        for number, row in enumerate(sheet.iter_rows()):
            if number >= EXCEL_MAX_ROWS:
                raise ValueError(f"a sheet has at most {EXCEL_MAX_ROWS:,} rows")
            yield row


def _choose_sheet(sheets: list[Any], request: Request) -> Any:
    if request.sheet is not None:
        directory = Directory("sheet", [sheet.title for sheet in sheets], len(sheets))
        return sheets[directory.find("--sheet", request.sheet)]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if not visible:
        raise ValueError("It has no visible sheet. Name one with --sheet.")
    tables = [sheet for sheet in visible if _has_table(sheet)] or visible[:1]
    if len(tables) > 1:
        titles = listed(quoted(sheet.title) for sheet in tables)
        raise ValueError(f"The sheets {titles} all hold tables. Choose one with --sheet.")
    return tables[0]


def _has_table(sheet: Any) -> bool:
    rows = islice(_cell_rows(sheet), N_HEAD_ROWS)
    filled = [[str(cell.value) for cell in row if cell.value is not None] for row in rows]
    wide = [row for row in filled if len(row) > 1]
    return len(wide) > 1 and any(text[-1:].isdigit() for row in wide for text in row)


def _text_rows(
    sheet: Any, decimal: str, unsaved: set[tuple[int, int]]
) -> Iterator[tuple[int, list[str]]]:
    """Each row as text. Cells that are stored but have no value are added to ``unsaved``."""
    for number, row in enumerate(_cell_rows(sheet), 1):
        stored = [cell for cell in row if hasattr(cell, "row")]
        # A formula whose result is the empty string has the type "str".
        unsaved.update((c.row, c.column) for c in stored if c.value is None and c.data_type == "n")
        filled = {c.column: _as_text(c.value, decimal) for c in stored if c.value is not None}
        yield number, [filled.get(j + 1, "") for j in range(max(filled, default=0))]


def _as_text(value: Any, decimal: str) -> str:
    if not isinstance(value, float):
        return tidy(str(value))
    text = repr(value).removesuffix(".0")
    # A fourth decimal keeps 1.234 from being taken for thousands.
    is_doubtful = text[-4:-3] == "." and "e" not in text
    return (text + "0" * is_doubtful).replace(".", decimal)


def _refuse_formulas(sheet: Any, unsaved: set[tuple[int, int]]) -> None:
    for row in _cell_rows(sheet):
        for cell in row:
            if cell.data_type == "f" and (cell.row, cell.column) in unsaved:
                raise ValueError(
                    f"Cell {cell.coordinate} holds the formula {quoted(cell.value)} but not its "
                    "result. Open the workbook in a spreadsheet program and save it again."
                )
