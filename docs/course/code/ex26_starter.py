"""Exercise 26: M2DPM's choice for one row.

Grade it with: bayesdict check ex26_starter.py
"""

import numpy as np

from bayesdict.isvm import reference


def newborn(u, label, n_classes, settings):
    """Return the best η for a cluster of this row alone, and the cost Q(new).

    η has one row if there are two classes, and otherwise a row for each class. The
    labels 0 and 1 stand for y = −1 and +1. settings has c, nu, margin and penalty.
    """
    raise NotImplementedError


def assignment_costs(x, u, label, mu, eta, settings):
    """Return an array of Q(k) for each cluster, and last Q(new).

    mu[k] and eta[k] belong to cluster k, and settings.gate_weight is s. You may
    call reference.divergence(settings.family, x, mu[k]) and
    reference.hinge_loss(scores, label, margin). With two classes the scores are
    (0, η·u).
    """
    raise NotImplementedError
