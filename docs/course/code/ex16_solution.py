"""Exercise 16: three mistakes."""

import numpy as np

from bayesdict.core import Gamma, Normal


def classifier_weight(z, psi, q, lambda_t, lambda_h):
    p = lambda_t + lambda_h * z * (psi @ psi)
    return Normal(lambda_h * z * (psi @ q) / p, p)


def dictionary_weight_precision(s, prior):
    return Gamma(prior.c + s.size / 2, prior.d + np.sum(s**2) / 2)


def label_precision(residuals, prior):
    squares = np.sum(residuals**2)
    return Gamma(prior.e + residuals.size / 2, prior.f + squares / 2)
