"""What a file is read into."""

from dataclasses import dataclass

import numpy as np

from bayesdict.core.arrays import Floats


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
