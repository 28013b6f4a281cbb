"""Finding the rows that repeat one another."""

import numpy as np
import pandas as pd

from bayesdict.core.arrays import Floats, Integers


def repeated_rows(X: Floats) -> Integers:
    """A number for each row, from 0, which its repeats share."""
    cells = np.where(np.isnan(X), np.inf, X + 0.0)  # One spelling for a gap, and one for zero.
    return pd.factorize(np.array([row.tobytes() for row in cells], dtype=object))[0]
