"""Checks of arguments, with messages that name the argument."""

from collections.abc import Collection, Sequence
from numbers import Integral, Real

import numpy as np

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.machine import memory_limit

# Products and squares of numbers in this range stay within floating point.
SMALLEST = 1e-100
LARGEST = 1e100
# Of chains or starts.
MOST_RUNS = 10_000

ColumnNames = Sequence[str] | np.ndarray | None


def check_positive(name: str, value: object) -> float:
    """Return ``value`` as a float, if it is a positive number that arithmetic can bear."""
    if not isinstance(value, Real) or not SMALLEST <= float(value) <= LARGEST:
        raise ValueError(f"{name} must be a positive number from 1e-100 to 1e100; got {value!r}.")
    return float(value)


def check_not_negative(name: str, value: object) -> float:
    """Return ``value`` as a float, if it is finite and at least 0."""
    if not isinstance(value, Real) or not 0 <= float(value) <= LARGEST:
        raise ValueError(f"{name} must be a finite number of at least 0; got {value!r}.")
    return float(value)


def check_index(name: str, value: object, limit: int) -> int:
    """Return ``value`` as an int, if it is a whole number from 0 to ``limit`` − 1."""
    if not isinstance(value, Integral) or not 0 <= int(value) < limit:
        raise ValueError(f"{name} must be an integer from 0 to {limit - 1}; got {value!r}.")
    return int(value)


def check_count(name: str, value: object, least: int) -> int:
    """Return ``value`` as an int, if it is a whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}; got {value!r}.")
    return int(value)


def check_runs(name: str, value: object, least: int) -> int:
    """The same for a number of chains or starts, of which far too many would never end."""
    n_runs = check_count(name, value, least)
    if n_runs > MOST_RUNS:
        raise ValueError(f"{name} must be at most {MOST_RUNS:,}; got {n_runs:,}.")
    return n_runs


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a ``value`` that is not among ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def as_floats(name: str, value: object, *shape: int | None) -> Floats:
    """Return ``value`` as a C-ordered float array of this shape, where None is any length."""
    if hasattr(value, "toarray"):
        raise ValueError(f"{name} is sparse, and must be dense: pass {name}.toarray().")
    try:
        array = np.asarray(value)
        if array.dtype.kind == "c":
            raise TypeError("complex numbers are not supported")
        array = np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    if not _has_shape(array, shape):
        lengths = ", ".join("any" if length is None else str(length) for length in shape)
        raise ValueError(f"{name} must have shape ({lengths}); got {array.shape}.")
    return array


def _has_shape(array: Floats, shape: tuple[int | None, ...]) -> bool:
    if array.ndim != len(shape):
        return False
    return all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True))


def as_positive(name: str, value: object, length: int | None) -> Floats:
    """Return ``value`` as a vector of positive numbers."""
    vector = as_floats(name, value, length)
    if not np.all((vector > 0) & np.isfinite(vector)):
        raise ValueError(f"{name} must hold positive numbers.")
    return vector


def as_finite_matrix(
    name: str,
    value: object,
    n_columns: int | None = None,
    column_names: ColumnNames = None,
    allow_nan: bool = False,
) -> Floats:
    """Return ``value`` as a C-ordered matrix whose squares are finite, or NaN if allowed."""
    matrix = as_floats(name, value, None, n_columns)
    if matrix.size == 0 or -LARGEST <= matrix.min() <= matrix.max() <= LARGEST:
        return matrix  # The usual case, settled without a copy. A NaN fails the comparison.
    is_wrong = np.abs(matrix) > LARGEST
    if not allow_nan:
        is_wrong |= np.isnan(matrix)
    if not is_wrong.any():
        return matrix
    row, column = np.argwhere(is_wrong)[0]
    found = "NaN" if np.isnan(matrix[row, column]) else matrix[row, column]
    raise ValueError(
        f"{name} holds {found} in row {row}, {describe_column(column, column_names)}; "
        "values must be finite and at most 1e100 in size."
    )


def as_flags(name: str, value: object, *shape: int) -> Flags:
    """Return ``value`` as a C-ordered boolean array of this shape."""
    array = np.asarray(value)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}; got {array.shape}.")
    if array.dtype.kind not in "biuf" or not ((array == 0) | (array == 1)).all():
        raise ValueError(f"{name} must hold only 0 and 1, or False and True.")
    return np.array(array, dtype=bool, order="C")


def as_indices(name: str, value: object, length: int, limit: int) -> Integers:
    """Return ``value`` as ``length`` integers from 0 to ``limit`` − 1."""
    array = np.asarray(value)
    if array.shape != (length,):
        raise ValueError(f"{name} must have shape ({length},); got {array.shape}.")
    if length and (array.dtype.kind not in "iub" or array.min() < 0 or array.max() >= limit):
        raise ValueError(f"{name} must hold integers from 0 to {limit - 1}.")
    return np.ascontiguousarray(array, dtype=np.intp)


def describe_column(column: int, column_names: ColumnNames = None) -> str:
    """A column by its name if it has one, or else by its number."""
    return f"column {column}" if column_names is None else f"column {column_names[column]!r}"


def check_layout(name: str, array: object, dtype: type, *shape: int) -> None:
    """Refuse an array that compiled code could not update in place."""
    if not (
        isinstance(array, np.ndarray)
        and array.shape == shape
        and array.dtype == dtype
        and array.flags.carray
    ):
        found = f"{array.dtype} {array.shape}" if isinstance(array, np.ndarray) else type(array)
        raise ValueError(
            f"{name} must be a writable, C-ordered {np.dtype(dtype)} array of shape {shape}; "
            f"got {found}."
        )


def check_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse, before allocating, what this process cannot hold."""
    limit = memory_limit()
    if n_bytes > limit:
        raise MemoryError(
            f"{what} needs about {n_bytes / 2**30:,.1f} GiB of memory, and this process may use "
            f"{limit / 2**30:,.1f} GiB. {remedy}"
        )
