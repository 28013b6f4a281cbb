"""Inner cross-validation, which sets each rule's few settings from the training rows alone."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from bayesdict.core.arrays import Flags, Floats, Integers

N_FOLDS = 5
# More held-out rows than this hardly change the choice, and only cost time.
MOST_HELD_OUT = 2500


def inner_folds(labels: Integers, rng: Generator) -> list[Flags]:
    """Masks of the rows to hold out. Every fold leaves each class at least one row to train on."""
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    n_folds = max(N_FOLDS, -(-len(labels) // MOST_HELD_OUT))
    fold = np.empty(len(labels), dtype=np.intp)
    fold[order] = np.arange(len(labels)) % n_folds
    fold[np.bincount(labels)[labels] == 1] = -1
    n_run = min(n_folds, round(n_folds * MOST_HELD_OUT / len(labels)))
    return [held for held in (fold == number for number in range(max(n_run, 1))) if held.any()]


def held_out_labels(labels: Integers, folds: list[Flags]) -> Integers:
    """The labels of the held-out rows, fold after fold."""
    return np.concatenate([labels[held] for held in folds])


class Calibration(NamedTuple):
    """Turns class scores into probabilities: :eq:`jbdc-softmax`."""

    log_prior: Floats
    temperature: float = 1.0
    doubt: float = 0.0  #: δ, the chance that a row's scores mean nothing.

    def probabilities(self, scores: Floats) -> Floats:
        """One row of class probabilities for each row of scores: :eq:`jbdc-softmax`."""
        informed = softmax(scores / self.temperature + self.log_prior, axis=1)
        return (1 - self.doubt) * informed + self.doubt * softmax(self.log_prior)


def calibrate(scores: Floats, labels: Integers, log_prior: Floats) -> tuple[float, Calibration]:
    """The Brier score of held-out ``scores``, and the calibration that minimises their log loss.

    Laplace's rule sets the doubt: n rows can never justify odds much beyond n to 1. It also caps
    the loss of each row, so that a few outliers cannot decide the temperature.
    """
    rows = np.arange(len(labels))
    runner_up, best = np.partition(scores, -2, axis=1)[:, -2:].T
    typical_margin = float(np.median(best - runner_up)) or 1.0
    prior, by_class = softmax(log_prior), np.ascontiguousarray(scores.T - best)

    def at(log_ratio: float) -> Calibration:
        return Calibration(log_prior, typical_margin * math.exp(log_ratio), 2 / (len(rows) + 2))

    def log_loss(log_ratio: float) -> float:
        _, temperature, doubt = at(log_ratio)
        weights = np.exp(by_class / temperature)
        # Of Calibration.probabilities only the labels' are needed, as multiples of their prior.
        ratios = (1 - doubt) * weights[labels, rows] / (prior @ weights) + doubt
        # Without the second term, flawless folds would ask for a step in place of a slope.
        return -np.log(ratios).sum() + math.exp(-log_ratio) / 4

    found = minimize_scalar(log_loss, bounds=(-4, 3), method="bounded", options={"xatol": 0.03})
    errors = at(found.x).probabilities(scores)
    errors[rows, labels] -= 1
    return float(np.sum(errors**2)), at(found.x)
