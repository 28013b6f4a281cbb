"""Turning class labels of any type into class numbers."""

from collections.abc import Hashable

import numpy as np

from bayesdict.core.arrays import Integers


def refuse_missing(name: str, labels: object) -> None:
    """Raise ValueError at a None, NaN or NA. Call it before NumPy can turn a NaN into "nan"."""
    values = np.asarray(labels)
    if values.dtype.kind in "iub" or values.ndim == 0:
        return
    for place, label in enumerate(np.asarray(labels, dtype=object).flat):
        if _is_missing(label):
            row = np.unravel_index(place, values.shape)[0]
            raise ValueError(f"{name} has no label in row {row}: it holds None or NaN.")


def _is_missing(label: object) -> bool:
    equals_itself = label == label
    if not isinstance(equals_itself, bool | np.bool_):  # pandas' NA compares to NA.
        return True
    return label is None or not equals_itself


def number_classes(name: str, labels: object) -> tuple[np.ndarray, Integers]:
    """The classes in sorted order, and each row's class number."""
    refuse_missing(name, labels)
    values = np.asarray(labels)
    try:
        classes, numbers = np.unique(values, return_inverse=True)
    except TypeError:
        # Labels with no order (enums, or strings mixed with numbers) go by first appearance.
        seen: dict[Hashable, int] = {}
        numbers = np.array([seen.setdefault(label, len(seen)) for label in values])
        classes = np.fromiter(seen, dtype=object)
    for label in classes.tolist():
        if isinstance(label, float) and not label.is_integer():
            raise ValueError(
                f"Unknown label type: {name} is continuous (it holds {label}), where classes are "
                "due. If these are classes, make them integers or strings."
            )
    return classes, numbers
