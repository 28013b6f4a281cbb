"""Comparing draws of z, whatever numbers they give their clusters."""

import numpy as np

from bayesdict.core.arrays import Floats, Integers

BLOCK_ENTRIES = 2**15  # Short partitions are compared many at a time, within the cache.


def expected_binder_losses(partitions: Integers) -> Floats:
    """The mean loss of each row of ``partitions`` against them all: :eq:`isvm-binder`."""
    n_draws, n_rows = partitions.shape
    block = max(BLOCK_ENTRIES // n_rows, 1)
    shared = np.zeros((n_draws, n_draws))
    for t, z in enumerate(partitions):
        for first in range(t, n_draws, block):
            others = slice(first, first + block)
            shared[t, others] = _squared_overlaps(z, partitions[others])
    shared = np.maximum(shared, shared.T)
    squared_sizes = shared.diagonal()
    return (squared_sizes + squared_sizes.mean()) / 2 - shared.mean(axis=1)


def _squared_overlaps(z: Integers, others: Integers) -> Integers:
    """Σ n_kl² over the contingency table of z with each of the others."""
    height = int(z.max()) + 1
    width = int(others.max()) + 1
    tables = np.arange(len(others))[:, None]
    cells = (tables * height + z) * width + others
    if height * width > 20 * len(z):  # Nearly all cells are empty, so number only the rest.
        cells = np.unique(cells, return_inverse=True)[1].reshape(cells.shape)
    counts = np.bincount(cells.ravel())
    return counts[cells].sum(axis=1)  # Each of a cell's n_kl rows adds n_kl.
