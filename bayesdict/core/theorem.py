"""Theorem 1, written densely. Tests hold the conditionals to it; no sampler calls it."""

import numpy as np

from bayesdict.core.arrays import Floats
from bayesdict.core.distributions import MultivariateNormal


def theorem_1(
    prior: MultivariateNormal, A: Floats, b: Floats, noise_precision: Floats, y: Floats
) -> MultivariateNormal:
    """Posterior of x ~ ``prior`` after seeing y ~ N(Ax + b, inverse of ``noise_precision``).

    This is :eq:`theorem-1`.
    """
    precision = prior.precision + A.T @ noise_precision @ A
    precision_times_mean = A.T @ noise_precision @ (y - b) + prior.precision @ prior.mean
    mean = np.linalg.solve(precision, precision_times_mean).astype(float)
    return MultivariateNormal(mean, precision)
