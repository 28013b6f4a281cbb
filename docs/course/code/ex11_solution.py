"""Exercise 11: the Pitman-Yor process.

With K clusters, the next row joins cluster k with a chance in proportion to
sizes[k] − discount, and a new cluster in proportion to alpha + K discount.
Run this file to compare your formulas with a simulation.
"""

import numpy as np
from scipy.special import gammaln

from bayesdict.core import Categorical


def seating(sizes, alpha, discount):
    """A Categorical for the next row: the old clusters, and then a new one."""
    weights = np.append(sizes - discount, alpha + len(sizes) * discount)
    return Categorical(np.log(weights))


def log_partition(sizes, alpha, discount):
    """The logarithm of the chance of one partition that has these sizes."""
    openings = np.log(alpha + discount * np.arange(len(sizes))).sum()
    growth = np.sum(gammaln(sizes - discount) - gammaln(1 - discount))
    return openings + growth + gammaln(alpha) - gammaln(alpha + sizes.sum())


def expected_clusters(n, alpha, discount):
    """The expected number of clusters among n rows."""
    K = 0.0
    for i in range(n):
        K += (alpha + discount * K) / (alpha + i)
    return K


def restaurant(n, alpha, discount, rng):
    """The clusters' sizes after n rows."""
    sizes = np.array([1])
    for _ in range(n - 1):
        k = seating(sizes, alpha, discount).draw(rng)
        if k == len(sizes):
            sizes = np.append(sizes, 0)
        sizes[k] += 1
    return sizes


def inputs_seating(rng):
    return rng.integers(1, 6, size=rng.integers(1, 5)), rng.gamma(2), rng.random()


def inputs_log_partition(rng):
    return inputs_seating(rng)


def inputs_expected_clusters(rng):
    return int(rng.integers(1, 30)), rng.gamma(2), rng.random()


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    # The five partitions of three rows.
    five = [[3], [2, 1], [2, 1], [2, 1], [1, 1, 1]]
    total = sum(np.exp(log_partition(np.array(each), 2, 0.5)) for each in five)
    print(f"the chances of three rows' partitions add up to {total:.6f}")
    for discount in 0, 0.5:
        for n in 10, 100, 1000:
            mean = np.mean(
                [len(restaurant(n, 2, discount, rng)) for _ in range(40)]
            )
            expected = expected_clusters(n, 2, discount)
            print(
                f"d = {discount}, n = {n}: K = {mean:.1f}, expected {expected:.1f}"
            )
