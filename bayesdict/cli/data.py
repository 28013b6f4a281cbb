"""The options that say how to read a data file, and the reading."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesdict.cli.options import tell

if TYPE_CHECKING:
    from bayesdict.io import Dataset

MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
OPTIONS: dict[str, dict[str, Any]] = {
    "label": {"metavar": "COLUMN", "help": "the column or variable that holds the classes"},
    "features": MANY | {"help": "the only columns to use, or the variable that holds the matrix"},
    "include": MANY | {"help": "use these too: ids, or text to encode; all takes all the text"},
    "exclude": MANY | {"help": "leave these columns out"},
    "samples": {"choices": ("rows", "columns"), "help": "which way the samples run"},
    "header": {"type": int, "metavar": "LINE", "help": "the line of the column names; 0 for none"},
    "separator": {"metavar": "MARK", "help": "what stands between cells: a mark, tab or space"},
    "decimal": {"choices": (".", ","), "metavar": "MARK", "help": "the decimal mark: . or ,"},
    "encoding": {"metavar": "NAME", "help": "the text's encoding, such as cp1251"},
    "sheet": {"metavar": "NAME", "help": "the sheet of a workbook"},
    "missing": MANY | {"metavar": "TEXT", "help": "more marks of a missing value, such as -999"},
}


def add_data(parser: argparse.ArgumentParser) -> argparse.Action:
    """Add the data file and its options, and return the file's argument."""
    formats = "CSV or other text, xlsx, npz, MATLAB, libsvm, ARFF, Stata, SPSS, SAS or Parquet"
    data = parser.add_argument("data", type=Path, metavar="DATA", help=f"the data file: {formats}")
    group = parser.add_argument_group(
        "reading the file", "Seldom needed. Give a column's name, or its number from 1."
    )
    for name, settings in OPTIONS.items():
        group.add_argument(f"--{name}", **settings)
    return data


def read(arguments: argparse.Namespace, **changes: Any) -> "Dataset":
    """Read the data file, and say what was read."""
    from bayesdict.io import read_dataset

    options = {"path": arguments.data} | {name: getattr(arguments, name) for name in OPTIONS}
    dataset = read_dataset(**options | changes)
    tell(dataset.summary)
    return dataset


def rows_of(dataset: "Dataset", names: Any) -> Any:
    """The rows under these column names, if there are any, as a fitted model expects them."""
    from pandas import DataFrame

    return dataset.X if names is None else DataFrame(dataset.X, columns=list(names), copy=False)
