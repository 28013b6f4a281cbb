"""Exercise 18: the collapsed scheme."""

import numpy as np

from bayesdict.core import Bernoulli, Gamma


def collapsed_inclusion(
    logit_pi, lambda_s, lambda_t, phi, psi, r, q, lambda_y, lambda_h
):
    def log_factor(atom, residual, lambda_weight, lambda_noise):
        p = lambda_weight + lambda_noise * (atom @ atom)
        mean = lambda_noise * (atom @ residual) / p
        return np.log(lambda_weight / p) / 2 + p * mean**2 / 2

    from_y = log_factor(phi, r, lambda_s, lambda_y)
    from_h = log_factor(psi, q, lambda_t, lambda_h)
    return Bernoulli(logit_pi + from_y + from_h)


def collapsed_weight_precision(z, weights, prior):
    active = weights[z]
    return Gamma(prior.c + active.size / 2, prior.d + active @ active / 2)
