"""Exercise 22: a Gibbs step for an SVM.

Grade it with: bayesdict check ex22_starter.py
"""

import numpy as np

from bayesdict.core import MultivariateNormal
from bayesdict.isvm.laws import ReciprocalInverseGaussian


def hinge_loss(scores, label, margin):
    """Return one row's loss. scores has an entry for each class."""
    raise NotImplementedError


def augmentation(slack, prior):
    """Return ReciprocalInverseGaussian(a) for one row's ω.

    Its density is proportional to exp(−(ω − a)² / 2ω) / √ω, with a ≥ 0. The weight
    of the hinge loss is prior.c.
    """
    raise NotImplementedError


def cluster_classifier(U, signs, margins, omega, prior):
    """Return MultivariateNormal(mean, precision) for one cluster's η.

    U has a row u for each of the cluster's rows, and signs, margins and omega have
    its y, ℓ and ω. Each weight has the prior standard deviation prior.nu.
    """
    raise NotImplementedError
