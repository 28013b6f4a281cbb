"""Exercise 13: two cases of Theorem 1.

Grade it with: bayesdict check ex13_starter.py
"""

from bayesdict.core import Normal


def dictionary_atom(z, s, r, lambda_y, prior):
    """Return Normal(mean, precision) for one atom.

    z and s have an entry for each of the N rows, and r is N × L. The atom's prior
    precision is prior.lambda_phi.
    """
    raise NotImplementedError


def dictionary_weight(z, phi, r, lambda_s, lambda_y):
    """Return Normal(mean, precision) for one weight.

    z is True or False, and phi and r have L entries.
    """
    raise NotImplementedError
