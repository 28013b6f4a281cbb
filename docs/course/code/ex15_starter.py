"""Exercise 15: a coin and its bias.

Grade it with: bayesdict check ex15_starter.py
"""

import numpy as np

from bayesdict.core import Bernoulli, Beta


def inclusion(logit_pi, s, t, phi, psi, r, q, lambda_y, lambda_h):
    """Return Bernoulli(log_odds) for one entry of z.

    phi and r have L entries, and psi and q have C. The rest are numbers.
    """
    raise NotImplementedError


def inclusion_probability(count, class_size, n_atoms, prior):
    """Return Beta(a, b) for one entry of π.

    Of the class's rows, count use the atom. The prior has prior.a and prior.b.
    """
    raise NotImplementedError
