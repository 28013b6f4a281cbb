"""Exercise 18: the collapsed scheme.

Grade it with: bayesdict check ex18_starter.py
"""

import numpy as np

from bayesdict.core import Bernoulli, Gamma


def collapsed_inclusion(
    logit_pi, lambda_s, lambda_t, phi, psi, r, q, lambda_y, lambda_h
):
    """Return Bernoulli(log_odds) for one entry of z, without its weights.

    phi and r have L entries, and psi and q have C. The rest are numbers.
    """
    raise NotImplementedError


def collapsed_weight_precision(z, weights, prior):
    """Return Gamma(shape, rate) for one class's λ_s or λ_t.

    z and weights are n_c × K. An inactive weight may hold any number. The prior
    has the shape prior.c and the rate prior.d.
    """
    raise NotImplementedError
