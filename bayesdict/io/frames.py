"""Stata, SPSS, SAS and Parquet files, which other libraries read into data frames."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bayesdict.io.cells import parse_column
from bayesdict.io.extras import import_for
from bayesdict.io.limits import check_shape, check_table, check_text_size
from bayesdict.io.messages import reporting_damage
from bayesdict.io.names import made_distinct
from bayesdict.io.request import Request
from bayesdict.io.table import TEXT, Table
from bayesdict.io.text import tidy


def _read_stata(path: Path, encoding: str | None) -> Any:
    from pandas import read_stata

    # Nothing is compressed, and a value takes at least a byte.
    check_shape("A Stata file with room for a table", path.stat().st_size)
    with reporting_damage("a Stata file"):
        return read_stata(path, compression=None)


def _read_spss_or_sas(function: str, path: Path, encoding: str | None, **options: bool) -> Any:
    read = getattr(import_for("An SPSS or SAS file", "pyreadstat"), function)
    with reporting_damage("an SPSS or SAS file"):
        _, declared = read(path, encoding=encoding, metadataonly=True)
        width = declared.number_columns
        # Some files do not count their rows, but a value takes at least a byte.
        check_table(declared.number_rows or path.stat().st_size // width, width)
        return read(path, encoding=encoding, **options)[0]


def _read_parquet(path: Path, encoding: str | None) -> Any:
    import_for("A Parquet file", "pyarrow")
    from pyarrow.parquet import ParquetFile

    with reporting_damage("a Parquet file"), ParquetFile(path) as file:
        declared = file.metadata
        check_table(declared.num_rows, declared.num_columns)
        row_groups = map(declared.row_group, range(declared.num_row_groups))
        check_text_size(sum(group.total_byte_size for group in row_groups))
        # Without pandas' metadata, an index is a column like any other.
        return file.read().to_pandas(ignore_metadata=True, integer_object_nulls=True)


FRAME_READERS: dict[bytes, Callable[[Path, str | None], Any]] = {
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00": _read_stata,
    rb"\$FL[23]@": partial(_read_spss_or_sas, "read_sav", apply_value_formats=True),
    rb"\x00{12}\xc2\xea\x81\x60": partial(_read_spss_or_sas, "read_sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": partial(_read_spss_or_sas, "read_xport"),
    rb"PAR1\x15": _read_parquet,
}


def tabulate_frame(frame: Any, request: Request) -> Table:
    """The table that a data frame holds."""
    if frame.empty:
        raise ValueError("It has no rows of data.")
    table = Table([], len(frame), lambda row: f"row {row + 1}")
    for j, name in enumerate(made_distinct([tidy(str(name)) for name in frame.columns])):
        series = frame.iloc[:, j]
        table.columns.append(parse_column(name, j, _cells(series), request, _categories(series)))
    return table


def _cells(series: Any) -> np.ndarray:
    values = series.to_numpy()
    if values.dtype.kind == "f":
        # By way of text, a short float gains no digits.
        return (values if values.dtype == float else values.astype(TEXT)).astype(float)
    if values.dtype.kind in "iu":
        return values.astype(TEXT)  # in which a long id keeps its last digits
    texts = np.array([_text(value) for value in series.tolist()], dtype=TEXT)
    texts[series.isna().to_numpy()] = ""
    return texts


def _categories(series: Any) -> list[str] | None:
    """The categories that the file declares, if every value has a name."""
    if series.dtype != "category" or series.cat.categories.inferred_type != "string":
        return None
    return list(dict.fromkeys(filter(None, map(_text, series.cat.categories))))


def _text(value: object) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return tidy(text).strip().removesuffix(" 00:00:00")  # A date has no time.
