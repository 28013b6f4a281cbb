"""Exercise 22: a Gibbs step for an SVM."""

import numpy as np

from bayesdict.core import MultivariateNormal
from bayesdict.isvm.laws import ReciprocalInverseGaussian


def hinge_loss(scores, label, margin):
    rivals = np.delete(scores, label)
    return max(0, rivals.max() + margin - scores[label])


def augmentation(slack, prior):
    return ReciprocalInverseGaussian(prior.c * abs(slack))


def cluster_classifier(U, signs, margins, omega, prior):
    A, P = prior.c * signs[:, None] * U, np.diag(1 / omega)
    measured = omega + prior.c * margins
    precision = np.eye(U.shape[1]) / prior.nu**2 + A.T @ P @ A
    mean = np.linalg.solve(precision, A.T @ P @ measured)
    return MultivariateNormal(mean, precision)
