"""Finding the label among a table's columns, and reading its classes."""

import re

import numpy as np

from bayesdict.io.cells import meaning, plain_numbers
from bayesdict.io.messages import listed, only
from bayesdict.io.names import ID_NAME, LIKELY, POSSIBLE, SURE, label_tier, loose, words
from bayesdict.io.table import TEXT, Column, Table

ONE_HOT_NAME = re.compile(r"(class|label|target)[ _.=:-]?\w", re.IGNORECASE)
NOT_LABEL_WORDS = {"group", "groups", "is", "split", "fold", "folds", "mask", "session", "names"}
MOST_FRACTIONAL_CLASSES = 20


def looks_like_classes(column: Column) -> bool:
    """Whether it holds words or integers, and each often enough."""
    n_known = int(column.known.sum())
    if column.numbers is None or column.worded:
        least = 0 if column.categories else 2
        return least <= column.n_distinct <= max(0.75 * n_known, 3)
    if not column.is_whole or not 2 <= column.n_distinct <= max(n_known / 2, min(n_known - 1, 3)):
        return False
    # Many classes are numbered without gaps, unlike ages or counts.
    return column.n_distinct <= 12 or np.ptp(column.values[column.known]) < column.n_distinct


def find_label(table: Table, candidates: list[Column], ids: dict[Column, str]) -> list[Column]:
    """The label's column or its one-hot columns: by name, or else at the table's end."""
    named = named_labels(candidates, SURE) or named_labels(candidates, LIKELY)
    if named:
        return [only(named, "label")]
    candidates = [c for c in candidates if c not in ids and c.known.any()]
    block = [column for column in candidates if ONE_HOT_NAME.match(column.name)]
    if len(block) > 1 and all(map(_is_flag, block)):
        return block
    possible = named_labels(candidates, POSSIBLE)
    is_named_label = bool(possible)
    if block := trailing_one_hot(candidates):
        only([*possible, block[0]], "label")
        if not np.all(sum(column.values for column in block)):
            raise ValueError(
                f"{listed(block)} look like a one-hot label, but some rows have no 1. "
                "Name the label's column or columns with --label."
            )
        return block
    if len(candidates) > 1 and _may_be_label(last := candidates[-1]):
        if candidates[0] not in possible and _may_come_first(candidates):
            possible.append(candidates[0])
        if last not in possible and (not is_named_label or last.n_distinct <= 12):
            possible.append(last)
    if possible and not is_named_label:
        table.notes.append("took the last column for the label (--label)")
    return [only(possible, "label")] if possible else []


def only_candidate(table: Table, candidates: list[Column]) -> list[Column]:
    """The one column that could hold classes, wherever it stands, if there is just one."""
    possible = [column for column in candidates if looks_like_classes(column)]
    if len(possible) != 1 or len(candidates) == 1:
        return []
    table.notes.append(f"took {possible[0]} for the label, as no other holds classes (--label)")
    return possible


def find_label_beside(vectors: list[Column]) -> list[Column]:
    """Of the vectors beside a matrix, those that could be its label: by name, or else by value."""
    names = {vector: vector.name.rpartition(".")[2] for vector in vectors}
    for tier in SURE, LIKELY:
        if named := [vector for vector in vectors if label_tier(names[vector]) == tier]:
            return named
    vectors = [v for v in vectors if not NOT_LABEL_WORDS & set(words(v.name).split())]
    return [v for v in vectors if looks_like_classes(v) and not ID_NAME.fullmatch(words(names[v]))]


def _may_be_label(column: Column) -> bool:
    """Categories that a file declares may be its classes, even with one row of each."""
    return bool(column.categories) or looks_like_classes(column)


def _may_come_first(columns: list[Column]) -> bool:
    """Whether the first column is as likely a label as the last, which may be just a pixel."""
    first, second, before_last, last = *columns[:2], *columns[-2:]
    if not last.is_numeric or _stem(last) != _stem(before_last) or not looks_like_classes(first):
        return False
    if first.is_numeric and not before_last.is_whole:
        return False
    return _stem(first) != _stem(second) or {*first.text.tolist()} != {*second.text.tolist()}


def _stem(column: Column) -> str:
    """What pixel_0 and pixel_1 share."""
    return re.sub(r"\d+", "", column.name)


def named_labels(columns: list[Column], tier: int) -> list[Column]:
    """The columns with a name of this tier. Unless it is sure, the values must agree."""
    named = [column for column in columns if column.name and label_tier(column.name) == tier]
    if len(columns) > 2 and any(loose(column.name) == "x" for column in columns):
        named = [c for c in named if loose(c.name) != "y" or c is columns[-1]]  # a coordinate
    return [column for column in named if tier == SURE or _may_be_label(column)]


def trailing_one_hot(columns: list[Column]) -> list[Column]:
    """The last columns, if they are 0 or 1 and nearly every row has a single 1 among them."""
    block: list[Column] = []
    total = np.zeros(1)
    for column in reversed(columns[1:]):
        if total.all() or not _is_flag(column) or (total + column.values).max() > 1:
            break
        total = total + column.values
        block.append(column)
    is_block = sum(column.values.any() for column in block) > 1 and total.mean() >= 0.9
    return block[::-1] if is_block else []


def merge_one_hot(block: list[Column], table: Table) -> Column:
    """One column of classes, named as the columns are, or else numbered from 0."""
    for column in block:
        if column.numbers is None or not np.isin(column.numbers[column.known], (0, 1)).all():
            raise ValueError(f"--label names several columns, so {column} must hold only 0 and 1.")
    is_hot = np.array([column.numbers == 1 for column in block])
    if (crowded := np.flatnonzero(is_hot.sum(axis=0) > 1)).size:
        raise ValueError(f"At {table.place(crowded[0])}, more than one of {listed(block)} is 1.")
    hot, is_known = is_hot.argmax(axis=0), is_hot.any(axis=0)
    if not table.is_named:
        return Column("label", 0, np.where(is_known, hot, np.nan))
    names = [column.title for column in block]
    prefixes = (names[0][: mark.end()] for mark in re.finditer("[ _.=:]", names[0]))
    prefix = max((p for p in prefixes if all(name.startswith(p) for name in names)), default="")
    classes = np.array([name.removeprefix(prefix) or name for name in names], dtype=TEXT)
    return Column("label", 0, written=np.where(is_known, classes[hot], ""))


def read_classes(label: Column, table: Table, model_classes: list[str]) -> np.ndarray:
    """The classes of the rows that have one, as integers or strings."""
    known, texts = label.known, label.text[label.known].tolist()
    if is_declared := bool(label.categories):  # They may be numbers, as in any other file.
        label = Column(label.name, 0, plain_numbers(label.text, "."), label.text)
    if label.is_whole and not label.is_padded and np.array_equal(label.known, known):
        return label.values[known].astype(np.int64)
    if label.is_numeric and (is_fraction := known & (label.values != label.values.round())).any():
        if label.n_distinct > min(MOST_FRACTIONAL_CLASSES, known.sum() / 2) and not is_declared:
            raise ValueError(
                f"{table.describe_cell(label, int(is_fraction.argmax()))}, which is a "
                "measurement and not a class. Choose another label with --label."
            )
        # Programs spell a number in many ways. But beside 1.1, 1.10 is a class of its own.
        if label.n_distinct == len(set(texts)):
            texts = Column("", 0, label.values[known]).text.tolist()
            models = {meaning(name): name for name in model_classes}
            texts = [models.get(meaning(text), text) for text in texts]
    return np.array(texts, dtype=str)


def is_copy_of(column: Column, label: Column) -> bool:
    """Whether a column gives the same classes under other names."""
    known = label.known
    pairs = set(zip(column.text[known].tolist(), label.text[known].tolist(), strict=True))
    return len(pairs) == label.n_distinct == column.n_distinct > 1


def _is_flag(column: Column) -> bool:
    return column.is_numeric and bool(np.isin(column.values, (0, 1)).all())
