"""Giving each column of a table its role, and saying what was done."""

from collections import defaultdict

import numpy as np

from bayesdict.core.arrays import Flags
from bayesdict.io.dataset import Dataset
from bayesdict.io.features import Feature, build_matrix, features_of
from bayesdict.io.identifiers import find_identifiers, may_be_id
from bayesdict.io.labels import (
    find_label,
    is_copy_of,
    looks_like_classes,
    merge_one_hot,
    named_labels,
    read_classes,
    trailing_one_hot,
)
from bayesdict.io.matching import match_by_name, match_by_position
from bayesdict.io.messages import counted, listed, quoted
from bayesdict.io.names import SURE, label_tier, loose
from bayesdict.io.request import Request
from bayesdict.io.table import Column, Table


class Roles:
    """Which columns are the label, the groups and the features, and why the rest are left out."""

    def __init__(self, table: Table, request: Request) -> None:
        self.table, self.request = table, request
        self.chosen = [] if table.was_chosen else table.find("--features", request.features)
        self.forced = {*self.chosen, *table.find("--include", request.include)}
        self.groups = table.find("--groups", [] if request.groups is None else [request.groups])
        self.ids = {c: kind for c, kind in find_identifiers(table).items() if c not in self.forced}
        self.left_out = dict.fromkeys(table.find("--exclude", request.exclude), "excluded")
        self.left_out |= dict.fromkeys(self.groups, "groups")

        self.label_columns = self._find_label() if request.wants_label else []
        if clash := [column for column in self.label_columns if column in self.forced]:
            raise ValueError(f"{clash[0]} cannot be both the label and a feature.")
        if clash := [column for column in self.label_columns if column in self.groups]:
            raise ValueError(f"{clash[0]} cannot be both the label and the groups. See --label.")
        self.label = next(iter(self.label_columns), None)
        if len(self.label_columns) > 1:
            self.label = merge_one_hot(self.label_columns, table)
        self.features = self._find_features()

    def _find_label(self) -> list[Column]:
        table, request = self.table, self.request
        if table.label and (not request.label or not table.is_sparse):
            return [table.label]
        if request.label:
            return table.find("--label", request.label)
        # Groups that are named like a label are a mistake, and no reason to guess another.
        taken = {*self.left_out, *self.forced} - {*named_labels(self.groups, SURE)}
        names = set(request.model_names)
        candidates = [c for c in table.columns if c not in taken and c.name not in names]
        found = [] if table.is_sparse else find_label(table, candidates, self.ids)
        if not found and request.model_width is None:
            likely = listed(column for column in table.all_columns if looks_like_classes(column))
            raise ValueError(
                "No column or variable is clearly the label. Name it with --label"
                + (f"; these could hold classes: {likely}." if likely else ".")
            )
        return found

    def _find_features(self) -> list[Feature]:
        table, request = self.table, self.request
        if request.model_names and (features := match_by_name(table, request.model_names)):
            if clash := [column for column, _ in features if column in self.label_columns]:
                raise ValueError(f"{clash[0]} is one of the model's features, not a label.")
            return features
        columns = self.chosen or table.columns + [c for c in table.beside if c in self.forced]
        columns = [c for c in columns if c not in self.left_out and c not in self.label_columns]
        for column in columns:
            if column not in self.forced and (reason := self._objection(column)):
                self.left_out[column] = reason
        columns = [column for column in columns if column not in self.left_out]
        block = trailing_one_hot([column for column in columns if column not in self.forced])
        if self.label and block and is_copy_of(merge_one_hot(block, table), self.label):
            self.left_out |= dict.fromkeys(block, "copy of the label")
            columns = [column for column in columns if column not in block]
        if request.model_width is not None:
            trim = not (self.chosen or self.label or table.label)
            return list(map(Feature, match_by_position(table, columns, request.model_width, trim)))
        if not columns:
            raise ValueError(
                f"It has no numeric features: {self.describe_left_out() or 'there is only a label'}"
                ". Use --include for columns of categories, or --separator if they were not split."
            )
        return [f for column in columns for f in features_of(column, column in self.forced)]

    def _objection(self, column: Column) -> str | None:
        """Why a column is not a feature, if it is not."""
        if column in self.ids:
            return self.ids[column]
        if self.label and label_tier(column.name) is not None and is_copy_of(column, self.label):
            return "copy of the label"
        if column.numbers is None:
            # An ARFF file ends with its classes, which are no features even if they go unread.
            is_unread_label = not self.label and column is self.table.columns[-1]
            if column.categories and not is_unread_label:
                return None
            could_encode = self.request.model_width is None and looks_like_classes(column)
            return "text, which --include would encode" if could_encode else "text"
        is_empty = np.isnan(column.numbers[0]) and np.isnan(column.numbers).all()
        return "empty" if is_empty and self.request.model_width is None else None

    def describe_left_out(self) -> str:
        """The columns left out, by reason."""
        by_reason = defaultdict(list)
        for column, reason in self.left_out.items():
            by_reason[reason].append(column)
        return ", ".join(f"{listed(columns, 5)} ({why})" for why, columns in by_reason.items())


def assemble(table: Table, request: Request) -> Dataset:
    """The data set in a table."""
    roles = Roles(table, request)
    X = build_matrix(roles.features, table)
    used = {column for column, _ in roles.features} | {*roles.label_columns}
    roles.left_out = {
        column: roles.left_out.get(column) or roles.ids.get(column, "not used")
        for column in table.all_columns
        if column not in used
    }
    kept = np.ones(table.n_rows, dtype=bool)
    y = None
    if roles.label:
        y, kept = _read_label(roles.label, table, keep_all=request.model_width is not None)
    groups = None
    for column in roles.groups:
        if (lacking := np.flatnonzero(kept & ~column.known)).size:
            raise ValueError(f"At {table.place(lacking[0])}, the group in {column} is missing.")
        groups = _exported(column, kept)
    ids = [column for column, kind in roles.ids.items() if kind == "id" and column not in used]
    id_column = max(ids, key=lambda column: column.n_distinct, default=None)

    names = [feature.name for feature in roles.features]
    # Categories need their names even without a header, or a later file could not be matched.
    is_named = table.is_named or any(category is not None for _, category in roles.features)
    X = np.ascontiguousarray(X if kept.all() else X[kept])
    return Dataset(
        X=X,
        y=y,
        feature_names=request.model_names or (names if is_named else None),
        groups=groups,
        ids=np.array(id_column.text[kept].tolist(), dtype=str) if id_column else None,
        id_name=(id_column.name or "id") if id_column else None,
        others={column.title: _exported(column, kept) for column in roles.left_out},
        summary=_summary(X, y, roles),
    )


def _read_label(label: Column, table: Table, keep_all: bool) -> tuple[np.ndarray, Flags]:
    """The classes, and the rows that they belong to."""
    known = label.known
    if not known.any():
        raise ValueError(f"The label {label} is empty. Choose another with --label.")
    y = read_classes(label, table)
    if known.all():
        return y, known
    n_unlabelled = counted(int((~known).sum()), "sample")
    if not keep_all:
        first = table.place(int(known.argmin()))
        table.notes.append(f"left out {n_unlabelled} with no label, the first at {first}")
        return y, known
    table.notes.append(f"{n_unlabelled} with no label")
    padded = np.zeros(table.n_rows, dtype=y.astype(str).dtype)
    padded[known] = y
    return padded, np.ones_like(known)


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
