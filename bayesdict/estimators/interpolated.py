"""Finding the rows that lie on a line between two others of their class, as SMOTE's do."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.estimators.repeats import BLOCK_ROWS, blocks, equal_rows, squared_distances

# In fewer dimensions than this, rows line up by chance.
FEWEST_DIMENSIONS = 4
# A direction is no dimension if its spread is under this share of the widest one's.
THINNEST = 0.01
# Three rows are in line if the cosine at the middle one is so near −1. This allows for rounding.
MOST_BEND = 1e-6
# The search ends when a try finds no more than this share of the rows.
LEAST_YIELD = 0.001


def interpolated_rows(X: Floats, labels: Integers) -> Flags:
    """A mask of the rows that were made from two others, and of their copies."""
    is_interpolated = np.zeros(len(X), dtype=bool)
    for members in pd.Series(labels).groupby(labels).indices.values():
        if len(members) > FEWEST_DIMENSIONS + 1:
            equal = equal_rows(X[members])
            distinct = members[np.unique(equal, return_index=True)[1]]
            is_interpolated[members] = _in_one_class(X[distinct])[equal]
    return is_interpolated


def _in_one_class(X: Floats) -> Flags:
    X = X[:, ~np.isnan(X).any(axis=0)]
    spread = X.std(axis=0)
    Y = (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1)
    rng = np.random.default_rng(0)
    found = np.zeros(len(X), dtype=bool)
    # A cut between blocks may part a row from its line, so the rest are cut afresh and tried again.
    while True:
        rest = np.flatnonzero(~found)
        between = np.concatenate([rows[_between(Y[rows], rng)] for rows in blocks(Y, rest, rng)])
        if len(between):
            between = between[_has_new_values(X)[between]]
        found[between] = True
        if len(between) <= LEAST_YIELD * len(rest) or len(rest) <= BLOCK_ROWS:
            break
    if found.any() and np.linalg.matrix_rank(Y, rtol=THINNEST) < FEWEST_DIMENSIONS:
        found[:] = False
    return found


def _has_new_values(X: Floats) -> Flags:
    """Whether each row has several values of its own. Counts and ratings line up by chance."""
    order = np.argsort(X, axis=0)
    steps = np.diff(np.take_along_axis(X, order, axis=0), axis=0) > 0
    is_new = steps[:-1] & steps[1:]
    return np.bincount(order[1:-1][is_new], minlength=len(X)) >= FEWEST_DIMENSIONS


def _between(Y: Floats, rng: Generator) -> Flags:
    """Whether each row sees two others in opposite directions."""
    squared = squared_distances(Y)
    if not squared.any():
        return np.zeros(len(Y), dtype=bool)
    # Seen from a row, all others on a line through it have one slope. Sorting brings them together.
    heights = Y @ rng.normal(size=Y.shape[1])
    order = np.argsort((heights - heights[:, None]) ** 2 / squared, axis=1)
    to_each = np.take_along_axis(squared, order, axis=1)
    to_first, to_second = to_each[:, :-1], to_each[:, 1:]
    across = squared[order[:, :-1], order[:, 1:]]
    cosines = (to_first + to_second - across) / (2 * np.sqrt(to_first * to_second))
    return np.any(cosines < MOST_BEND - 1, axis=1)
