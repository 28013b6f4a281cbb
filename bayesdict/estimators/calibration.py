"""From class scores to probabilities that held-out rows bear out."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from bayesdict.core.arrays import Floats, Integers
from bayesdict.estimators.folds import Fold

# Where nothing can test the scores: what their typical margin is worth in nats, and the doubt δ.
UNTESTED_MARGIN = 3.0
UNTESTED_DOUBT = 0.75


def held_out_labels(labels: Integers, folds: list[Fold]) -> Integers:
    """The labels of the held-out rows, fold after fold."""
    return np.concatenate([labels[fold.held] for fold in folds])


class Calibration(NamedTuple):
    """Turns class scores into probabilities: :eq:`jbdc-softmax`."""

    log_prior: Floats
    temperature: float = 1.0
    doubt: float = 0.0  #: δ, the chance that a row's scores mean nothing.

    def probabilities(self, scores: Floats) -> Floats:
        """One row of class probabilities for each row of scores: :eq:`jbdc-softmax`."""
        informed = softmax(scores / self.temperature + self.log_prior, axis=1)
        return (1 - self.doubt) * informed + self.doubt * softmax(self.log_prior)


def brier_scores(probabilities: Floats, labels: Integers) -> Floats:
    """Each row's squared distance from certainty in its label."""
    errors = probabilities.copy()
    errors[np.arange(len(labels)), labels] -= 1
    return np.sum(errors**2, axis=1)


class Calibrated(NamedTuple):
    """A calibration, and how well it did."""

    brier_score: float  #: Summed over the held-out rows.
    calibration: Calibration


def _typical_margin(scores: Floats) -> float:
    runner_up, best = np.partition(scores, -2, axis=1)[:, -2:].T
    return float(np.median(best - runner_up)) or 1.0


def cautious_calibration(scores: Floats, log_prior: Floats) -> Calibration:
    """For scores that no held-out rows can test: rank the classes, but stay near their shares."""
    return Calibration(log_prior, _typical_margin(scores) / UNTESTED_MARGIN, UNTESTED_DOUBT)


def calibrate(scores: Floats, labels: Integers, log_prior: Floats) -> Calibrated:
    """The calibration that minimises the log loss of held-out ``scores``.

    Laplace's rule sets the doubt: n rows can never justify odds much beyond n to 1. It also caps
    the loss of each row, so that a few outliers cannot decide the temperature.
    """
    doubt = 2 / (len(labels) + 2)
    # A class with no held-out row is left out, or ruling it out every time would pass for skill.
    tested, among_tested = np.unique(labels, return_inverse=True)
    if len(tested) < 2:
        # With more doubt than this, a class of one row could never be the most probable.
        calibration = cautious_calibration(scores, log_prior)._replace(doubt=min(doubt, 0.5))
    else:
        found = _least_log_loss(scores[:, tested], among_tested, log_prior[tested], doubt)
        calibration = found._replace(log_prior=log_prior)
    losses = brier_scores(calibration.probabilities(scores), labels)
    return Calibrated(float(losses.sum()), calibration)


def _least_log_loss(
    scores: Floats, labels: Integers, log_prior: Floats, doubt: float
) -> Calibration:
    rows = np.arange(len(labels))
    prior = softmax(log_prior)
    typical_margin = _typical_margin(scores)
    by_class = np.ascontiguousarray(scores.T - scores.max(axis=1))

    def temperature(log_ratio: float) -> float:
        return typical_margin * math.exp(log_ratio)

    def log_loss(log_ratio: float) -> float:
        weights = np.exp(by_class / temperature(log_ratio))
        # Of Calibration.probabilities only the labels' are needed, as multiples of their prior.
        ratios = (1 - doubt) * weights[labels, rows] / (prior @ weights) + doubt
        # Without the second term, flawless folds would ask for a step in place of a slope.
        return -np.log(ratios).sum() + math.exp(-log_ratio) / 4

    found = minimize_scalar(log_loss, bounds=(-4, 3), method="bounded", options={"xatol": 0.03})
    return Calibration(log_prior, temperature(found.x), doubt)
