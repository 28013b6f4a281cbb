"""Columns whose gaps follow the class. Once filled, such gaps would give the class away."""

import numpy as np
from scipy.special import chdtrc

from bayesdict.core.arrays import Flags, Floats, Integers

# How often gaps that fall at random may make any column look uneven.
FALSE_ALARMS = 1e-3
# A class hardly shows a column, if it has under this share of the values that it should have.
LEAST_SHARE = 0.25


def uneven_columns(X: Floats, labels: Integers) -> Flags:
    """The columns with more gaps in some classes than in others, by Pearson's χ² test."""
    sizes = np.bincount(labels)
    shares = _shares_seen(X, labels)
    overall = sizes @ shares / len(X)
    statistic = sizes @ (shares - overall) ** 2 / (overall * (1 - overall)).clip(1e-12)
    return chdtrc(len(sizes) - 1, statistic) < FALSE_ALARMS / X.shape[1]


def unshown_columns(X: Floats, labels: Integers) -> Flags:
    """The columns that some class hardly shows, so that the classes cannot be compared there."""
    shares = _shares_seen(X, labels)
    # Beside the other classes in that column, and beside the class's other columns.
    usual = np.minimum(shares.max(axis=0), shares.mean(axis=1, keepdims=True))
    unshown = np.any(shares < LEAST_SHARE * usual, axis=0) & uneven_columns(X, labels)
    return unshown & ~unshown.all()  # Poor columns are better than none.


def _shares_seen(X: Floats, labels: Integers) -> Floats:
    """For each class and column, the share of the rows that have a value."""
    sizes = np.bincount(labels)
    rows, columns = np.isnan(X).nonzero()
    n_gaps = np.zeros((len(sizes), X.shape[1]))
    np.add.at(n_gaps, (labels[rows], columns), 1)
    return 1 - n_gaps / sizes[:, None]
