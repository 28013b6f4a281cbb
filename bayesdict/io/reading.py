"""The one entry point."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bayesdict.io.assembly import assemble
from bayesdict.io.dataset import Dataset
from bayesdict.io.formats import read_table
from bayesdict.io.request import Key, Request, as_keys

Keys = Key | Iterable[Key]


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
    """Read a text table, or an xlsx, npz, npy, MATLAB, libsvm or ARFF file.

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
        A fitted estimator. ``X`` then has its features in its order, and no sample is left out:
        if some lack a label, ``y`` is text and holds "" for them.

    Raises
    ------
    ValueError
        If the file is faulty, ambiguous or past a limit.
    OSError
        If it cannot be opened.
    MemoryError
        If it would not fit in memory.
    """
    if like is not None and not hasattr(like, "n_features_in_"):
        raise ValueError("like must be a fitted estimator.")
    names = getattr(like, "feature_names_in_", None)
    marks = missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
    request = Request(
        label=[] if isinstance(label, bool) else as_keys("--label", label),
        wants_label=label is not False,
        features=as_keys("--features", features),
        groups=_one_key("--groups", groups),
        include=as_keys("--include", include),
        exclude=as_keys("--exclude", exclude),
        samples=samples,
        header=header,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        sheet=_one_key("--sheet", sheet),
        missing=frozenset(str(mark).strip() for mark in marks if mark is not None),
        model_names=[] if names is None else [str(name) for name in names],
        model_width=None if like is None else int(like.n_features_in_),
    )
    try:
        return assemble(read_table(Path(path), request), request)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error.__cause__


def _one_key(flag: str, value: Any) -> Key | None:
    keys = as_keys(flag, value)
    if len(keys) > 1:
        raise ValueError(f"{flag} takes one name or number; got {value!r}.")
    return keys[0] if keys else None
