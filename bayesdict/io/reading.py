"""The one entry point, which tells a file's format from its content."""

import os
import re
import zipfile
from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from bayesdict.core.checks import check_choice, check_count
from bayesdict.io.arff import is_arff, read_arff
from bayesdict.io.dataset import Dataset, assemble
from bayesdict.io.delimited import split_text
from bayesdict.io.frames import FRAME_READERS, tabulate_frame
from bayesdict.io.layout import tabulate
from bayesdict.io.libsvm import is_libsvm, read_libsvm
from bayesdict.io.limits import check_text_size, check_workbook
from bayesdict.io.matlab import read_matlab
from bayesdict.io.messages import reporting_damage
from bayesdict.io.names import loose
from bayesdict.io.npz import read_npy, read_npz
from bayesdict.io.packed import OPENERS, unpack
from bayesdict.io.request import Key, Request, as_keys, as_list
from bayesdict.io.table import Table
from bayesdict.io.text import decode
from bayesdict.io.variables import arrange
from bayesdict.io.xlsx import read_xlsx

Keys = Key | Iterable[Key]
N_SIGNATURE_BYTES = 512
UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": "an old .xls or a password-protected workbook. Save it as .xlsx or CSV",
    rb"(?s)\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|.{257}ustar[\0 ]": "an archive. Unpack it first",
    rb"PK\x03\x04|PK\x05\x06": "a zip archive, but not xlsx or npz. Unpack it, or save it as CSV",
    rb"\x80[\x02-\x05]": "a pickle, which could run code. Save the arrays with numpy.savez",
    rb"ARROW1": "an Arrow file. Save it as Parquet or CSV",
    rb"\x89HDF": "an HDF5 file that MATLAB did not write. Save the arrays with numpy.savez",
    rb"%PDF-|\x89PNG|\xff\xd8\xff": "a document or a picture, not a table",
    rb"(?i)\s*<(!doctype|html|\?xml|table)": "a web page or XML. Save the table as CSV",
    rb'\s*(\{\s*"|\[\s*[\[{])': "JSON. Save the table as CSV",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the real file with git lfs pull",
}


def read_dataset(
    path: str | os.PathLike[str],
    label: Keys | bool | None = None,
    features: Keys | None = None,
    *,
    groups: Key | None = None,
    include: Keys = (),
    exclude: Keys = (),
    samples: str | None = None,
    header: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: Key | None = None,
    missing: str | Iterable[str | float] = (),
    like: Any = None,
) -> Dataset:
    """Read a text, xlsx, NumPy, MATLAB, libsvm, ARFF, Stata, SPSS, SAS or Parquet file.

    A column is given by its name, in any letter case; by an int, from 0; or by a string of
    digits, from 1. Negative numbers count from the end. Whatever is not given is worked out from
    the file, and where that is ambiguous the error names the argument that settles it.

    Parameters
    ----------
    path
        The file. Its content decides the format.
    label
        The column or variable of classes, or a list of one-hot columns. False reads none.
    features
        The columns to use, or the variable that holds the matrix.
    groups
        The column or variable that says which samples belong together.
    include
        Columns to use although they look like ids, or hold text, which is one-hot encoded.
        "all" takes every column of text, unless a column has that name.
    exclude
        Columns to leave out.
    samples
        "rows" or "columns": which way the samples run.
    header
        The line of column names, from 1, or 0 if there is none.
    separator
        One character, "tab" or "space".
    decimal
        "." or ",".
    encoding
        The text encoding, such as "cp1251".
    sheet
        The sheet of a workbook, given as columns are.
    missing
        Further spellings of a missing value, such as "-999".
    like
        A fitted estimator, or the data set of a training file. ``X`` then has its features in its
        order, and no sample is left out: if some lack a label, ``y`` is text and holds "" for them.

    Raises
    ------
    ValueError
        If the file is faulty, ambiguous or past a limit.
    ImportError
        If its format needs the ``formats`` extra.
    OSError
        If it cannot be opened.
    MemoryError
        If it would not fit in memory.
    """
    names, width, classes, flags = _expected(like)
    if samples is not None:
        check_choice("--samples", samples, ("rows", "columns"))
    if decimal is not None:
        check_choice("--decimal", decimal, (".", ","))
    request = Request(
        label=[] if isinstance(label, bool) else as_keys("--label", label),
        wants_label=label is not False,
        features=as_keys("--features", features),
        groups=as_keys("--groups", groups, single=True),
        include=as_keys("--include", include),
        exclude=as_keys("--exclude", exclude),
        samples=samples,
        header=None if header is None else check_count("--header", header, 0),
        separator=separator,
        decimal=decimal,
        sheet=as_keys("--sheet", sheet, single=True),
        missing=frozenset(str(mark).strip() for mark in as_list(missing) if mark is not None),
        model_names=names,
        loose_model_names=frozenset(map(loose, names)),
        model_width=width,
        model_classes=classes,
        model_flags=flags,
    )
    try:
        return assemble(_read_table(Path(path), encoding or None, request), request)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error.__cause__


def _expected(like: Any) -> tuple[list[str], int | None, list[str], frozenset[str]]:
    """Its features' names and number, its classes, and the features that run from 0 to 1."""
    if like is None:
        return [], None, [], frozenset()
    if isinstance(like, Dataset):
        names = like.feature_names or []
        width = like.X.shape[1]
        classes = list(dict.fromkeys(as_list(like.y)))
        is_flag = (np.fmin.reduce(like.X) == 0) & (np.fmax.reduce(like.X) == 1)
    elif hasattr(like, "n_features_in_"):
        names = list(map(str, as_list(getattr(like, "feature_names_in_", None))))
        width = int(like.n_features_in_)
        classes = as_list(getattr(like, "classes_", None))
        scaler = getattr(getattr(like, "plan_", None), "scaler", None)
        is_flag = [] if scaler is None else (scaler.low == 0) & (scaler.high == 1)
    else:
        raise ValueError("like must be a fitted estimator or a Dataset.")
    flags = frozenset(map(loose, compress(names, is_flag)))
    return names, width, list(map(str, classes)), flags


def _by_signature(choices: dict[bytes, Any], start: bytes) -> Any:
    """The choice for a file that starts so, or None."""
    return next((choices[signature] for signature in choices if re.match(signature, start)), None)


def _read_table(path: Path, encoding: str | None, request: Request) -> Table:
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is a folder, a pipe or a device, and not a file.")
    with path.open("rb") as file:
        start, size = file.read(N_SIGNATURE_BYTES), path.stat().st_size
        if start.startswith(b"\x93NUMPY"):
            return arrange({"array": read_npy("array", file, size)}, request)
    if start.startswith(b"PK\x03\x04"):
        with reporting_damage("an xlsx or npz file"):
            archive = zipfile.ZipFile(path)
        with archive:
            if "xl/workbook.xml" in archive.namelist():
                check_workbook(archive)
                return read_xlsx(path, request)
            if arrays := read_npz(archive):
                return arrange(arrays, request)
    # Version 4 has no signature.
    is_old_matlab = path.suffix.lower() == ".mat" and b"\0\0" in start[:4]
    if is_old_matlab or start.startswith((b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT")):
        return arrange(read_matlab(path), request)
    if read_frame := _by_signature(FRAME_READERS, start):
        return tabulate_frame(read_frame(path, encoding), request)
    if opener := _by_signature(OPENERS, start):
        content = unpack(path, opener)
        start = content[:N_SIGNATURE_BYTES]
        is_binary = start.startswith((b"\x93NUMPY", b"MATLAB 5.0", b"MATLAB 7.3", b"PK\x03\x04"))
        if is_binary or _by_signature(FRAME_READERS | OPENERS, start):
            raise ValueError("It is compressed, and is not text. Unpack it first.")
    if description := _by_signature(UNSUPPORTED, start):
        raise ValueError(f"It is {description}.")
    if not opener:
        check_text_size(size)
        content = path.read_bytes()

    text, encoding = decode(content, encoding)
    del content
    if is_arff(text):
        table = read_arff(text, request._replace(decimal="."))
    elif request.separator is None and is_libsvm(text):
        table = read_libsvm(text, request)
    else:
        rows = split_text(text, request.separator)
        del text  # The cells now hold it all.
        table = tabulate(rows, request)
    if encoding != "ASCII":
        table.notes.append(f"read as {encoding} (--encoding)")
    return table
