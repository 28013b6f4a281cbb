"""Each row's nearest rows, among which the cheap split-merge move looks for its second anchor."""

import numpy as np
from scipy.spatial import KDTree

from bayesdict.core.arrays import Floats, Integers

N_NEIGHBOURS = 64
# Neighbours are sought within blocks of nearby rows, so that the cost is linear in the rows.
BLOCK_ROWS = 1024


def nearest_neighbours(X: Floats) -> Integers:
    """For each row, other rows from the nearest on. Any such table gives an exact move."""
    n = len(X)
    n_neighbours = min(N_NEIGHBOURS, n - 1)
    neighbours = np.empty((n, n_neighbours), dtype=np.intp)
    in_tree_order = KDTree(X, leafsize=N_NEIGHBOURS).indices
    for block in np.array_split(in_tree_order, -(-n // BLOCK_ROWS)):
        rows = X[block] - X[block].mean(axis=0)
        # The squared distances, less each row's own squared length, which changes no order.
        distances = np.vecdot(rows, rows) - 2 * rows @ rows.T
        np.fill_diagonal(distances, np.inf)
        nearest = np.argpartition(distances, n_neighbours - 1, axis=1)[:, :n_neighbours]
        order = np.take_along_axis(distances, nearest, axis=1).argsort(axis=1)
        neighbours[block] = block[np.take_along_axis(nearest, order, axis=1)]
    return neighbours
