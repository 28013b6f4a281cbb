"""libsvm's sparse text format, through scikit-learn."""

import io
import re
from itertools import islice
from typing import Any

import numpy as np

from bayesdict.io.decoding import lines_of
from bayesdict.io.limits import MAX_FEATURES, check_table
from bayesdict.io.messages import quoted
from bayesdict.io.request import Request
from bayesdict.io.table import Column, Table

LINE = re.compile(r"([^\s:]++\s++)?(qid:\d++\s++)?(-?\d++:[^\s:,;]++\s*+)++")


def is_libsvm(text: str) -> bool:
    """Whether the first lines are mostly a label followed by index:value pairs."""
    lines = islice(filter(None, map(_without_comment, lines_of(text))), 50)
    longer = [line for line in lines if ":" in line or len(line.split()) > 1 or "," in line]
    return 2 * sum(bool(LINE.fullmatch(line)) for line in longer) > len(longer)


def read_libsvm(text: str, request: Request) -> Table:
    """The table in a libsvm file, with each feature named by its index."""
    stripped = enumerate(map(_without_comment, lines_of(text)), 1)
    numbers, lines = zip(*((number, line) for number, line in stripped if line), strict=True)
    has_labels = any(":" not in line.split(maxsplit=1)[0] for line in lines)
    if not has_labels:
        lines = tuple(f"0 {line}" for line in lines)
    if (loaded := _load(lines)) is None:
        row = _first_faulty(lines)
        raise ValueError(
            f"Line {numbers[row]} should be a numeric label and then index:value pairs, with "
            f"indices that rise, up to the limit of {MAX_FEATURES:,}. It is {quoted(lines[row])}."
        )
    sparse, labels = loaded
    first = 0 if (sparse.indices == 0).any() else 1
    n_features = sparse.shape[1] - first
    if not request.model_names:
        n_features = max(n_features, request.model_width or 0)
    check_table(len(lines), n_features)
    sparse.resize(len(lines), first + n_features)
    matrix = sparse.toarray(order="F")
    columns = [Column(str(first + j), j, matrix[:, first + j]) for j in range(n_features)]
    table = Table(columns, len(lines), lambda row: f"line {numbers[row]}", is_sparse=True)
    if has_labels:
        table.label = Column("label", 0, labels)
        table.beside.append(table.label)
    return table


def _without_comment(line: str) -> str:
    return line.partition("#")[0].strip()


def _load(lines: tuple[str, ...]) -> tuple[Any, np.ndarray] | None:
    from sklearn.datasets import load_svmlight_file

    try:
        sparse, labels = load_svmlight_file(io.BytesIO("\n".join(lines).encode()), zero_based=True)
    except (ValueError, OverflowError):
        return None
    return (sparse, labels) if sparse.shape[1] <= MAX_FEATURES + 1 else None


def _first_faulty(lines: tuple[str, ...]) -> int:
    """Found by halving, since scikit-learn does not say where it failed."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if _load(lines[low:middle]) is None else (middle, high)
    return low
