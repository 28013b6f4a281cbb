"""Making a table of named arrays: which is the matrix, which the label, and which way they run."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdict.io.cells import any_number
from bayesdict.io.decoding import tidy
from bayesdict.io.labels import looks_like_classes
from bayesdict.io.limits import check_table
from bayesdict.io.messages import listed, quoted
from bayesdict.io.names import (
    ID_NAME,
    LIKELY,
    SURE,
    Directory,
    label_tier,
    loose,
    made_distinct,
    words,
)
from bayesdict.io.request import Key, Request
from bayesdict.io.table import TEXT, Column, Table

MATRIX_NAMES = {"x", "fea", "feat", "feats", "features", "featuremat", "data", "inputs"}
NAME_LIST_NAMES = {"featurenames", "columns", "columnnames", "colnames", "varnames"}
NOT_LABEL_WORDS = {"group", "groups", "is", "split", "fold", "folds", "mask", "session", "names"}


@dataclass(eq=False)
class Variable:
    """An array that is loaded only if it is needed."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    load: Callable[[], np.ndarray]

    def __str__(self) -> str:
        if not self.is_readable:
            return f"{quoted(self.name)} (neither plain numbers nor plain strings)"
        return f"{quoted(self.name)} ({' × '.join(map(str, self.shape)) or 'one value'})"

    @property
    def short_name(self) -> str:
        """The name without that of its struct."""
        return self.name.rpartition(".")[2]

    @property
    def is_readable(self) -> bool:
        """Whether it holds real numbers or strings."""
        return self.dtype.kind in "biufUS"

    @property
    def is_numbers(self) -> bool:
        """Whether it holds real numbers, and at least one."""
        return self.dtype.kind in "biuf" and bool(self.shape) and 0 not in self.shape

    @property
    def is_vector(self) -> bool:
        """Whether all its values lie along one axis."""
        return bool(self.shape) and math.prod(self.shape) == max(self.shape) > 0

    @cached_property
    def array(self) -> np.ndarray:
        """The values."""
        return self.load()

    @cached_property
    def column(self) -> Column | None:
        """A vector as a column, or a one-hot matrix as its class numbers."""
        if self.is_readable and self.is_vector:
            values = self.array.ravel()
            if self.is_numbers:
                exact = values.astype(TEXT) if values.dtype.kind in "iu" else None
                return Column(self.name, 0, values.astype(float), exact)
            texts = (v.decode("utf-8", "replace") if isinstance(v, bytes) else v for v in values)
            cells = np.array([tidy(text).strip() for text in texts], dtype=TEXT)
            return Column(self.name, 0, written=cells, first_dirty=0)
        if self.is_numbers and len(self.shape) == 2:
            is_hot = self.array == 1
            if np.all(is_hot | (self.array == 0)) or np.all(is_hot | (self.array == -1)):
                for axis in (1, 0):
                    if np.all(is_hot.sum(axis) == 1):
                        return Column(self.name, 0, is_hot.argmax(axis).astype(float))
        return None

    @property
    def length(self) -> int:
        """The length of ``column``, or 0."""
        return len(self.column.values) if self.column else 0


def arrange(variables: list[Variable], request: Request) -> Table:
    """The matrix's columns, with every vector that has an entry for each sample beside them."""
    label = _named(variables, request.label)
    chosen = _named(variables, request.features)
    matrix = chosen or _find_matrix(variables, label, request)
    if not matrix.is_numbers:
        raise ValueError(f"--features names {matrix}, which is not a matrix of real numbers.")
    others = [v for v in variables if v is not matrix and {*v.shape} & {*matrix.shape}]
    if label is None and not request.label and request.wants_label:
        label = _find_label(variables, others, matrix, request)
    axis = _sample_axis(matrix, label, others, request)
    n_samples = 1 if axis is None else matrix.shape[axis]
    n_features = math.prod(matrix.shape) // n_samples
    check_table(n_samples, n_features)
    samples = np.moveaxis(matrix.array, axis or 0, 0).reshape(n_samples, n_features)
    with np.errstate(all="ignore"):
        samples = np.asfortranarray(samples, dtype=float)
    for number in {any_number(text) for text in request.missing} - {None}:
        samples[samples == number] = np.nan

    names = [""] * n_features
    for variable in others.copy():
        is_name_list = loose(variable.short_name) in NAME_LIST_NAMES
        if is_name_list and variable.column and variable.length == n_features:
            names = made_distinct(variable.column.text.tolist())
            others.remove(variable)
    columns = [Column(name, j, samples[:, j]) for j, name in enumerate(names)]
    table = Table(columns, n_samples, lambda row: f"sample {row + 1}")
    fitting = [v for v in others if n_samples in v.shape and v.length == n_samples]
    table.beside = [variable.column for variable in fitting if variable.column]
    table.label = label.column if label else None
    table.was_chosen = chosen is not None
    table.notes.append(f"features from {matrix}" + (", samples in columns" if axis else ""))
    unused = [v for v in variables if v is not matrix and v not in fitting]
    if unused := [v for v in unused if loose(v.short_name) not in NAME_LIST_NAMES]:
        table.notes.append(f"did not use {listed(unused)}")
    return table


def _named(variables: list[Variable], keys: list[Key]) -> Variable | None:
    """The variable that ``keys`` names, unless they name columns of the matrix."""
    if len(keys) != 1 or isinstance(key := keys[0], int):
        return None
    for names in ([v.name for v in variables], [v.short_name for v in variables]):
        if (place := Directory("variable", names).named(key)) is not None:
            return variables[place]
    has_name_list = any(loose(v.short_name) in NAME_LIST_NAMES for v in variables)
    if not has_name_list and not key.lstrip("-").isdigit():
        raise ValueError(f"It has no variable {key!r}. It holds {listed(variables, 30)}.")
    return None


def _find_matrix(variables: list[Variable], label: Variable | None, request: Request) -> Variable:
    numeric = [v for v in variables if v.is_numbers and v is not label]
    found = [v for v in numeric if not v.is_vector or loose(v.short_name) in MATRIX_NAMES]
    found = found or [v for v in numeric if label_tier(v.short_name) is None]
    tests: list[Callable[[Variable], bool]] = [
        lambda v: request.model_width is None or bool(_axes_of_width(v, request.model_width)),
        lambda v: label is None or label.length in v.shape,
        lambda v: v.is_vector or v.column is None,
        lambda v: loose(v.short_name) in MATRIX_NAMES,
    ]
    for test in tests:
        if len(found) > 1:
            found = list(filter(test, found)) or found
    if len(found) > 1:
        raise ValueError(f"The features could be any of {listed(found)}. Choose with --features.")
    if not found:
        raise ValueError(f"It has no matrix of numbers. It holds {listed(variables) or 'nothing'}.")
    return found[0]


def _find_label(
    variables: list[Variable], others: list[Variable], matrix: Variable, request: Request
) -> Variable | None:
    taken = {loose(str(key)) for key in (request.groups, *request.exclude, *request.include)}
    lengths = {"rows": matrix.shape[:1], "columns": matrix.shape[-1:]}.get(
        request.samples or "", (matrix.shape[0], matrix.shape[-1])
    )
    fitting = [v for v in others if loose(v.name) not in taken and v.length in lengths]
    found = [v for v in fitting if label_tier(v.short_name) == SURE]
    found = found or [v for v in fitting if label_tier(v.short_name) == LIKELY]
    if not found:
        for variable in variables:
            is_customary = label_tier(variable.short_name) in (SURE, LIKELY)
            if is_customary and variable is not matrix and loose(variable.name) not in taken:
                raise _misfit(variable, matrix)
        found = [
            v
            for v in fitting
            if v.column
            and looks_like_classes(v.column)
            and not NOT_LABEL_WORDS & set(words(v.name).split())
            and not ID_NAME.fullmatch(words(v.short_name))
        ]
    if len(found) > 1:
        raise ValueError(f"The label could be any of {listed(found)}. Choose with --label.")
    return found[0] if found else None


def _axes_of_width(matrix: Variable, width: int) -> list[int | None]:
    """The axes along which samples have this many features. None means a single sample."""
    size = math.prod(matrix.shape)
    axes: list[int | None] = [axis for axis in (0, -1) if matrix.shape[axis] * width == size]
    return axes or ([None] if size == width else [])


def _sample_axis(
    matrix: Variable, label: Variable | None, others: list[Variable], request: Request
) -> int | None:
    axes: list[int | None] = [0, -1]
    if request.samples:
        axes = [0 if request.samples == "rows" else -1]
    elif request.model_width:
        axes = _axes_of_width(matrix, request.model_width) or axes
    # A label shows which way the samples run even when it is not wanted.
    guide = label or next((v for v in others if label_tier(v.short_name) is not None), None)
    fitting = [a for a in axes if guide and guide.length == (1 if a is None else matrix.shape[a])]
    if label and not fitting:
        raise _misfit(label, matrix)
    lies_along_columns = guide and len(guide.shape) == 2 and guide.shape[0] < guide.shape[1]
    if len(fitting) > 1 and len(matrix.shape) > 1 and lies_along_columns:
        raise ValueError(f"{matrix} is square. Give --samples rows or --samples columns.")
    return (fitting or axes)[0]


def _misfit(label: Variable, matrix: Variable) -> ValueError:
    remedy = "Choose with --label, --features or --samples."
    if not label.is_readable:
        remedy = "Save it as numbers or strings: astype(str) in NumPy, cellstr in MATLAB."
    return ValueError(f"{label} does not give one class to each sample of {matrix}. {remedy}")
