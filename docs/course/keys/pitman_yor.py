"""A mixture of N(mean, 1) clusters under the Pitman-Yor process, with the means integrated out.

Each cluster's mean is N(0, v), where v is a variance. With K clusters, the next row joins cluster k
with a chance in proportion to sizes[k] - discount, and a new cluster in proportion to
alpha + K discount. A discount of 0 gives the Dirichlet process. totals[k] is the sum of cluster k's
rows.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from bayesdict.core import Categorical, Normal


def predictive(size: ArrayLike, total: ArrayLike, v: float) -> Normal:
    """The distribution of one more row of a cluster with this size and total."""
    precision = 1 / v + size
    return Normal(total / precision, 1 / (1 + 1 / precision))


def seat(
    x: float, sizes: np.ndarray, totals: np.ndarray, alpha: float, discount: float, v: float
) -> Categorical:
    """The conditional of row x's cluster, given the other rows. A new cluster comes last."""
    mean, precision = predictive(np.append(sizes, 0), np.append(totals, 0), v)
    log_prior = np.log(np.append(sizes - discount, alpha + len(sizes) * discount))
    return Categorical(log_prior + np.log(precision) / 2 - precision * (x - mean) ** 2 / 2)


def inputs_predictive(rng: Generator) -> tuple:
    return int(rng.integers(1, 5)), rng.normal(0, 3), rng.gamma(3)


def inputs_seat(rng: Generator) -> tuple:
    sizes = rng.integers(1, 5, size=rng.integers(1, 4))
    return (
        rng.normal(),
        sizes,
        rng.normal(0, sizes),
        rng.gamma(2),
        rng.random(),
        rng.gamma(3),
    )
