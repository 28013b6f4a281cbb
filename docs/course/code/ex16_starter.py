"""Exercise 16: three mistakes.

Each function has one. Grade it with: bayesdict check ex16_starter.py
"""

import numpy as np

from bayesdict.core import Gamma, Normal


def classifier_weight(z, psi, q, lambda_t, lambda_h):
    """The conditional of one entry of t. psi and q have C entries."""
    p = lambda_t + lambda_h * z * (psi @ psi)
    return Normal(lambda_h * z * (psi @ q) / p, 1 / p)


def dictionary_weight_precision(s, prior):
    """The conditional of one class's λ_s. s holds its weights, n_c × K."""
    return Gamma(prior.c + s.size / 2, 1 / (prior.d + np.sum(s**2) / 2))


def label_precision(residuals, prior):
    """The conditional of λ_h. The residuals are N × C."""
    squares = np.sum(residuals**2)
    return Gamma(prior.e + len(residuals) / 2, prior.f + squares / 2)
