"""JBDC with t tied to s: one weight rebuilds both a row y and its label h.

For one row and one atom, r and q are what the other atoms leave of y and of h. The weight s has the
prior N(0, lambda_s), and z is on with the log-odds logit_pi. With precisions throughout,

    r ~ N(z s phi, lambda_y),    q ~ N(z s psi, lambda_h).
"""

import numpy as np
from numpy.random import Generator

from bayesdict.core import Bernoulli, Normal


def shared_weight(
    z: int,
    phi: np.ndarray,
    psi: np.ndarray,
    r: np.ndarray,
    q: np.ndarray,
    lambda_s: float,
    lambda_y: float,
    lambda_h: float,
) -> Normal:
    """The conditional of s."""
    precision = lambda_s + z * (lambda_y * phi @ phi + lambda_h * psi @ psi)
    return Normal(z * (lambda_y * phi @ r + lambda_h * psi @ q) / precision, precision)


def collapsed_inclusion(
    logit_pi: float,
    phi: np.ndarray,
    psi: np.ndarray,
    r: np.ndarray,
    q: np.ndarray,
    lambda_s: float,
    lambda_y: float,
    lambda_h: float,
) -> Bernoulli:
    """The conditional of z, with s integrated out."""
    mean, precision = shared_weight(1, phi, psi, r, q, lambda_s, lambda_y, lambda_h)
    return Bernoulli(logit_pi + np.log(lambda_s / precision) / 2 + precision * mean**2 / 2)


def _vectors_and_precisions(rng: Generator) -> tuple:
    (phi, r), (psi, q) = rng.normal(size=(2, 3)), rng.normal(size=(2, 2))
    return phi, psi, r, q, *rng.gamma(2, size=3)


def inputs_shared_weight(rng: Generator) -> tuple:
    return int(rng.random() < 0.7), *_vectors_and_precisions(rng)


def inputs_collapsed_inclusion(rng: Generator) -> tuple:
    return rng.normal(), *_vectors_and_precisions(rng)
