"""Exercise 15: a coin and its bias."""

import numpy as np

from bayesdict.core import Bernoulli, Beta


def inclusion(logit_pi, s, t, phi, psi, r, q, lambda_y, lambda_h):
    def log_likelihood(z):
        misfit_y = np.sum((r - z * s * phi) ** 2)
        misfit_h = np.sum((q - z * t * psi) ** 2)
        return -(lambda_y * misfit_y + lambda_h * misfit_h) / 2

    return Bernoulli(logit_pi + log_likelihood(1) - log_likelihood(0))


def inclusion_probability(count, class_size, n_atoms, prior):
    a, b = prior.a / n_atoms, prior.b * (n_atoms - 1) / n_atoms
    return Beta(a + count, b + class_size - count)
