"""What a file is read into, and the summary of how."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.io.features import build_matrix
from bayesdict.io.identifiers import may_be_id
from bayesdict.io.labels import read_classes
from bayesdict.io.messages import counted, listed, quoted
from bayesdict.io.names import loose
from bayesdict.io.request import Request
from bayesdict.io.roles import Roles
from bayesdict.io.table import Column, Table


@dataclass(frozen=True, eq=False)
class Dataset:
    """The samples in a file. Every array has one entry for each row of ``X``."""

    X: Floats
    """Samples × features. NaN is a missing value; nothing is infinite."""
    y: np.ndarray | None
    """The classes, as integers or strings."""
    feature_names: list[str] | None
    """The names of the columns of ``X``, if the file has any."""
    groups: np.ndarray | None
    """The column that ``groups`` named."""
    ids: np.ndarray | None
    """The text of the column that identifies the samples."""
    id_name: str | None
    """That column's name."""
    others: dict[str, np.ndarray]
    """The columns and vectors that are neither features nor the label, by name."""
    summary: str
    """One line on what was read and what was left out."""
    label_names: list[str]
    """The name of the label's column, or of its one-hot columns, if the file has a header."""
    row_numbers: Integers
    """Each sample's number in the file, from 1. Those left out for want of a label count too."""


def assemble(table: Table, request: Request) -> Dataset:
    """The data set in a table."""
    roles = Roles(table, request)
    X = build_matrix(roles.features, table)
    y, kept = _read_label(roles.label, table, request)
    groups = None
    for column in roles.groups:
        if (lacking := np.flatnonzero(kept & ~column.known)).size:
            raise ValueError(f"At {table.place(lacking[0])}, the group in {column} is missing.")
        groups = _exported(column, kept)
    ids = [column for column in roles.left_out if roles.ids.get(column) == "id"]
    id_column = max(ids, key=lambda column: column.n_distinct, default=None)

    names = [feature.name for feature in roles.features]
    # Categories need their names even without a header, or a later file could not be matched.
    is_named = table.is_named or any(category is not None for _, category in roles.features)
    has_header = table.is_named and not table.label and not table.beside
    X = np.ascontiguousarray(X if kept.all() else X[kept])
    return Dataset(
        X=X,
        y=y,
        feature_names=request.model_names or (names if is_named else None),
        label_names=[column.name for column in roles.label_columns] if has_header else [],
        row_numbers=np.flatnonzero(kept) + 1,
        groups=groups,
        ids=_id_texts(id_column)[kept] if id_column else None,
        id_name=(id_column.name or "id") if id_column else None,
        others={column.title: _exported(column, kept) for column in roles.left_out},
        summary=_summary(X, y, roles),
    )


def _read_label(
    label: Column | None, table: Table, request: Request
) -> tuple[np.ndarray | None, Flags]:
    """The classes, and the rows that they belong to."""
    if label is None:
        return None, np.ones(table.n_rows, dtype=bool)
    known = label.known
    if not known.any():
        raise ValueError(f"The label {label} is empty. Choose another with --label.")
    y = read_classes(label, table, request.model_classes)
    if known.all():
        return y, known
    n_unlabelled = counted(int((~known).sum()), "sample")
    if request.model_width is None:
        first = table.place(int(known.argmin()))
        table.notes.append(f"left out {n_unlabelled} with no label, the first at {first}")
        return y, known
    table.notes.append(f"{n_unlabelled} with no label")
    padded = np.zeros(table.n_rows, dtype=y.astype(str).dtype)
    padded[known] = y
    return padded, np.ones_like(known)


def _id_texts(column: Column) -> np.ndarray:
    decimals = "[.,]0$" if column.is_whole else "$"  # which some programs add to every number
    return np.array([re.sub(decimals, "", text) for text in column.text.tolist()], dtype=str)


def _exported(column: Column, kept: Flags) -> np.ndarray:
    values = column.values[kept]
    if not column.is_numeric:
        # Objects, since one long remark would widen every entry of an array of str.
        return values.astype(object)
    return values.astype(np.int64) if column.is_whole and column.known[kept].all() else values


def _look_alikes(classes: set[str | int]) -> list[str]:
    """Such as "Yes" and "yes.". They are not merged, since "A" and "a" can be two classes."""
    spellings = defaultdict(list)
    for name in sorted(map(str, classes)):
        spellings[loose(name).rstrip(".")].append(name)
    return [name for names in spellings.values() if len(names) > 1 for name in names]


def _summary(X: np.ndarray, y: np.ndarray | None, roles: Roles) -> str:
    parts = [f"{counted(len(X), 'sample')} × {counted(X.shape[1], 'feature')}"]
    if y is not None:
        classes = set(y.tolist()) - {""}
        parts[0] += f", {counted(len(classes), 'class')} in {listed(roles.label_columns, 4)}"
        if alike := _look_alikes(classes):
            parts.append(f"kept apart the similar classes {listed(map(quoted, alike))}")
    if n_missing := int(np.isnan(X).sum()):
        parts.append(counted(n_missing, "missing value"))
    if encoded := dict.fromkeys(c for c, category in roles.features if category is not None):
        parts.append(f"one-hot encoded {listed(encoded, 5)}")
    if roles.request.model_width is None:
        for column, _ in roles.features[:1]:
            if column not in roles.forced and may_be_id(column, roles.table):
                parts.append(f"used {column}, whose integers all differ (--exclude if it is an id)")
    if roles.left_out:
        parts.append(f"left out {roles.describe_left_out()}")
    return "; ".join(parts + roles.table.notes)
