import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayesdict.isvm.partitions import expected_binder_losses


@pytest.mark.parametrize(
    ("n_draws", "n_rows", "n_clusters"), [(1, 1, 1), (9, 12, 3), (7, 60, 256), (120, 300, 20)]
)
def test_the_tables_count_the_pairs_on_which_draws_differ(n_draws, n_rows, n_clusters, rng):
    """:eq:`isvm-binder`"""
    partitions = rng.integers(n_clusters, size=(n_draws, n_rows), dtype=np.uint8)
    i, j = np.triu_indices(n_rows, 1)
    together = partitions[:, i] == partitions[:, j]
    shares = together.mean(axis=0)
    expected = [np.abs(pairs - shares).sum() for pairs in together]
    assert_allclose(expected_binder_losses(partitions), expected)


def test_many_rows_overflow_nothing():
    halves = np.arange(100_000, dtype=np.int32) // 50_000
    partitions = np.array([halves, 1 - halves, 0 * halves], dtype=np.uint8)
    assert_allclose(expected_binder_losses(partitions), np.array([1, 1, 2]) * 50_000**2 / 3)
