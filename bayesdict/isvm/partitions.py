"""Summaries of many draws of z. None depends on how a draw numbers its clusters."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, vstack

from bayesdict.core.arrays import Floats, Integers


def expected_binder_losses(partitions: Sequence[Integers]) -> Floats:
    """The pairs of rows on which each partition differs from the others, on average."""
    members = _members(partitions)
    clusters_of_rows = members.T.tocsr()
    together = np.empty(len(partitions))
    shared = np.empty(len(partitions))
    for t, z in enumerate(partitions):
        tables = _members([z]) @ clusters_of_rows
        together[t] = np.sum(np.bincount(z) ** 2.0)
        shared[t] = np.sum(tables.data**2.0) / len(partitions)
    return (together + together.mean()) / 2 - shared


def _members(partitions: Sequence[Integers]) -> csr_array:
    rows = np.arange(len(partitions[0]))
    return vstack([csr_array((np.ones(len(z), np.int32), (z, rows))) for z in partitions])
