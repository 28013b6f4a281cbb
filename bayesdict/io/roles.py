"""Giving each column of a table its role, whatever format the table came from."""

from collections import defaultdict

import numpy as np

from bayesdict.io import labels
from bayesdict.io.features import Feature, features_of
from bayesdict.io.identifiers import find_identifiers
from bayesdict.io.matching import match_by_name, match_by_position
from bayesdict.io.messages import listed
from bayesdict.io.names import SURE, label_tier, loose
from bayesdict.io.request import Key, Request
from bayesdict.io.table import Column, Table


class Roles:
    """Which columns are the label, the groups and the features, and why the rest are left out."""

    def __init__(self, table: Table, request: Request) -> None:
        self.table, self.request = table, request
        self.chosen = [] if table.was_chosen else table.find("--features", request.features)
        keys = [key for key in request.include if not _means_all(key, table)]
        self.takes_all = len(keys) < len(request.include)
        self.forced = {*self.chosen, *table.find("--include", keys)}
        self.groups = table.find("--groups", request.groups)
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
            self.label = labels.merge_one_hot(self.label_columns, table)
        self.features = self._find_features()
        used = {column for column, _ in self.features} | {*self.label_columns}
        reasons = self.ids | self.left_out
        self.left_out = {c: reasons.get(c, "not used") for c in table.all_columns if c not in used}

    def _find_label(self) -> list[Column]:
        table, request = self.table, self.request
        if table.label and (not request.label or not table.is_sparse):
            return [table.label]
        if request.label:
            return table.find("--label", request.label)
        # Groups that are named like a label are a mistake, and no reason to guess another.
        taken = {*self.left_out, *self.forced} - {*labels.named_labels(self.groups, SURE)}
        names = set(request.model_names)
        candidates = [c for c in table.columns if c not in taken and c.name not in names]
        found = [] if table.is_sparse else labels.find_label(table, candidates, self.ids)
        if not found and request.model_width is None and not table.is_sparse:
            found = labels.only_candidate(table, [c for c in candidates if c not in self.ids])
        if not found and request.model_width is None:
            likely = listed(
                column for column in table.all_columns if labels.looks_like_classes(column)
            )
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
        wanted = self.forced | {c for c in table.beside if self.takes_all and not c.is_numeric}
        columns = self.chosen or table.columns + [c for c in table.beside if c in wanted]
        columns = [c for c in columns if c not in self.left_out and c not in self.label_columns]
        for column in columns:
            if column not in self.forced and (reason := self._objection(column)):
                self.left_out[column] = reason
        columns = [column for column in columns if column not in self.left_out]
        block = labels.trailing_one_hot([column for column in columns if column not in self.forced])
        if (
            self.label
            and block
            and labels.is_copy_of(labels.merge_one_hot(block, table), self.label)
        ):
            self.left_out |= dict.fromkeys(block, "copy of the label")
            columns = [column for column in columns if column not in block]
        if request.model_width is not None:
            trim = not (self.chosen or self.label or table.label)
            return list(map(Feature, match_by_position(table, columns, request.model_width, trim)))
        if not columns:
            raise ValueError(
                f"It has no numeric features: {self.describe_left_out() or 'there is only a label'}"
                ". Use --include all for columns of categories, or --separator if none were split."
            )
        n_left = sum(why.startswith("text") for why in self.left_out.values())
        if n_left > len(columns) and _means_all("all", table):
            table.notes.append("most columns are text: --include all uses them")
        return [f for c in columns for f in features_of(c, self.takes_all or c in self.forced)]

    def _objection(self, column: Column) -> str | None:
        """Why a column is not a feature, if it is not."""
        if column in self.ids:
            return self.ids[column]
        if (
            self.label
            and label_tier(column.name) is not None
            and labels.is_copy_of(column, self.label)
        ):
            return "copy of the label"
        if column.numbers is None:
            # An ARFF file ends with its classes, which are no features even if they go unread.
            is_unread_label = not self.label and column is self.table.columns[-1]
            is_nominal = column.categories and labels.looks_like_classes(column)
            if (is_nominal and not is_unread_label) or self.takes_all:
                return None
            could_encode = self.request.model_width is None and labels.looks_like_classes(column)
            return "text, which --include would encode" if could_encode else "text"
        is_empty = np.isnan(column.numbers[0]) and np.isnan(column.numbers).all()
        is_useless = is_empty and column.first_dirty is None and self.request.model_width is None
        return "empty" if is_useless else None

    def describe_left_out(self) -> str:
        """The columns left out, by reason."""
        by_reason = defaultdict(list)
        for column, reason in self.left_out.items():
            by_reason[reason].append(column)
        return ", ".join(f"{listed(columns, 5)} ({why})" for why, columns in by_reason.items())


def _means_all(key: Key, table: Table) -> bool:
    return isinstance(key, str) and loose(key) == "all" and table.directory.named(key) is None
