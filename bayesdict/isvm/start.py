"""Where a fit begins: a k-means partition, with blank parameters."""

import math
import warnings
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.random import Generator

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_memory
from bayesdict.core.progress import check_interrupt
from bayesdict.isvm.families import Family
from bayesdict.isvm.model import Data
from bayesdict.isvm.wide import partition_weight

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

# The variance within clusters is at least this share of the total, or duplicates would make it 0.
SMALLEST_VARIANCE_SHARE = 1e-4


class Clustering(NamedTuple):
    """What k-means found."""

    z: Integers
    variance: float  #: v, the variance within its clusters, for each column.


@cache
def _openmp() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


def k_means(data: Data, rng: Generator, share: float = 1.0, most: int = 1000) -> Clustering:
    """Cluster U, less its constant, into min(⌈2 ln n⌉, ⌊n/2⌋, ``most``) parts, or that share."""
    # Imported here, because only the estimators start from k-means.
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    check_interrupt()
    rows = data.U[:, :-1]
    n, d = rows.shape
    finest = min(math.ceil(2 * math.log(n)), n // 2, most)
    n_clusters = max(math.ceil(share * finest), 1)
    kmeans = KMeans(n_clusters, n_init=1, max_iter=30, random_state=int(rng.integers(2**32)))
    # One thread, because k-means adds up its threads' sums in the order that they finish.
    with _openmp().limit(limits=1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct rows than clusters.
        kmeans.fit(rows)
    floor = SMALLEST_VARIANCE_SHARE * (rows.var(axis=0).mean() or 1)
    variance = max(kmeans.inertia_ / (d * max(n - n_clusters, 1)), floor)
    _, z = np.unique(kmeans.labels_, return_inverse=True)
    return Clustering(z, float(variance))


def first_partition(
    data: Data, family: Family, alpha: float, variance: float, rng: Generator
) -> Integers:
    """A chain's first z: a fine partition, or for wide rows the most probable of several.

    Narrow rows leave spare clusters more readily than they open new ones. Wide rows do neither.
    """
    fine = k_means(data, rng).z
    if data.X.shape[1] < len(fine):
        return fine
    tried = (k_means(data, rng, most=count).z for count in range(1, fine.max() + 2))
    return max(tried, key=lambda z: partition_weight(z, data.X, family, alpha, variance))


def blank_parameters(z: Integers, data: Data, family: Family) -> tuple[Floats, Floats]:
    """A μ inside the family's range and η = 0 for each cluster. The first steps replace both."""
    K = z.max() + 1
    width = data.U.shape[1]
    check_memory(
        8 * (4 * min(width, len(z)) ** 2 + K * data.n_scores * width),
        f"A classifier on {len(z):,} rows and {data.X.shape[1]:,} columns",
        "Reduce the columns first, with PCA for example.",
    )
    return np.full((K, family.width), 0.5), np.zeros((K, data.n_scores, width))
