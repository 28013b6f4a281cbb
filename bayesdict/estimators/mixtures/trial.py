"""The held-out trial, which asks whether a mixture's clusters help, and calibrates the winner."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.estimators.calibration import brier_scores
from bayesdict.estimators.folds import group_rows, inner_folds
from bayesdict.estimators.mixtures.base import Fitted, log_shares
from bayesdict.estimators.mixtures.single import SingleCluster
from bayesdict.estimators.plan import Choice, Plan
from bayesdict.estimators.stages import map_stage
from bayesdict.isvm.model import Data

# The single cluster's ν is one of these over √d. Each is the spread of a prior draw's scores.
SCORE_SPREADS = np.array([0.7, 4, 24, 144])
# Folds are added until they hold this many groups of rows. More would hardly change the result.
ENOUGH_GROUPS = 500
# The single cluster must lead by so many standard errors.
CLEAR_LEAD = 1.0


class Calibrated(NamedTuple):
    """A candidate's two numbers in :eq:`isvm-calibration`, and how it did with them."""

    sharpness: float
    share_weight: float
    losses: Floats  #: The Brier score of each held-out row.


def with_trial(
    plan: Plan,
    data: Data,
    X: Floats,
    given_groups: ArrayLike | None,
    fit_briefly: Callable[[Data], Fitted] | None,
    rng: Generator,
) -> Plan:
    """The plan with what the trial finds. With no ``fit_briefly``, none is made."""
    if fit_briefly is None:
        return _with_choices(plan, "held_out_trial=False")
    groups = group_rows(X, given_groups)
    folds = _enough(inner_folds(data.labels, groups, rng), groups)
    if not folds:
        return _with_choices(plan, "no class has rows to spare for a held-out trial")
    fits = map_stage("held-out trial", lambda held: fit_briefly(_without(held, data)), folds)
    mixture_scores = [
        fit.scores(plan.family, data.X[held], data.U[held])
        for fit, held in zip(fits, folds, strict=True)
    ]
    nus = SCORE_SPREADS / math.sqrt(data.X.shape[1])
    single_scores = _single_cluster_scores(data, folds, nus, fits[0].hinge)

    rows = np.concatenate([np.flatnonzero(held) for held in folds])
    _, held_groups = np.unique(groups[rows], return_inverse=True)
    judged = data.labels[rows], log_shares(data.labels), held_groups.max() + 1
    mixture = calibrate(np.vstack(mixture_scores), *judged)
    singles = [calibrate(scores, *judged) for scores in single_scores]
    best = int(np.argmin([each.losses.sum() for each in singles]))
    single = singles[best]

    # The rows of a group stand or fall together, so the error is taken over groups.
    gains = np.bincount(held_groups, mixture.losses - single.losses)
    standard_error = math.sqrt(len(gains)) * gains.std()
    finding = (
        f"on {len(rows):,} held-out rows the Brier score was {mixture.losses.mean():.3f} with "
        f"clusters and {single.losses.mean():.3f} with one"
    )
    if gains.sum() > CLEAR_LEAD * standard_error:
        return _with_choices(plan, f"{finding}, a clear gain", single, float(nus[best]))
    return _with_choices(plan, f"{finding}, which is no clear gain", mixture)


def calibrate(scores: Floats, labels: Integers, log_shares: Floats, n_groups: int) -> Calibrated:
    """The a and b of :eq:`isvm-calibration` with the least log loss, under a weak prior."""
    spread = float(scores.std(axis=1).mean()) or 1.0
    # Laplace's rule: n flawless groups cannot justify odds much beyond n to 1.
    doubt = 1 / (n_groups + 2)
    targets = (1 - doubt) * np.eye(len(log_shares))[labels] + doubt * np.exp(log_shares)
    row_weight = n_groups / len(labels)

    def cost_and_gradient(point: Floats) -> tuple[float, Floats]:
        log_a, b = point
        sharpened = math.exp(log_a) / spread * scores
        log_probabilities = log_softmax(sharpened + b * log_shares, axis=1)
        errors = row_weight * (np.exp(log_probabilities) - targets)
        cost = -row_weight * np.vdot(targets, log_probabilities) + log_a**2 / 8 + b**2 / 2
        gradient = [np.vdot(errors, sharpened) + log_a / 4, np.sum(errors @ log_shares) + b]
        return cost, np.array(gradient)

    bounds = (-8, 8), (-8, 8)
    log_a, b = minimize(cost_and_gradient, np.zeros(2), jac=True, bounds=bounds, tol=1e-4).x
    a = math.exp(log_a) / spread
    losses = brier_scores(softmax(a * scores + b * log_shares, axis=1), labels)
    return Calibrated(a, float(b), losses)


def _enough(folds: list[Flags], groups: Integers) -> list[Flags]:
    """The first few folds."""
    n_held = np.cumsum([len(np.unique(groups[held])) for held in folds])
    return folds[: np.searchsorted(n_held, ENOUGH_GROUPS) + 1]


def _without(held: Flags, data: Data) -> Data:
    return Data(data.X[~held], data.labels[~held], data.U[~held])


def _single_cluster_scores(
    data: Data, folds: list[Flags], nus: Floats, hinge: tuple[float, float] | None
) -> Floats:
    """The held-out rows' class scores under each ν, fold after fold."""
    training = [~held for held in folds for _ in nus]
    eta = SingleCluster(data, hinge).fit(np.tile(nus, len(folds)), training)
    by_fold = zip(folds, np.split(eta, len(folds)), strict=True)
    return np.concatenate([data.U[held] @ weights.mT for held, weights in by_fold], axis=1)


def _with_choices(
    plan: Plan, finding: str, winner: Calibrated | None = None, single_nu: float | None = None
) -> Plan:
    choices = dict(plan.choices)
    choices["predictor"] = Choice("one cluster" if single_nu else "mixture", finding)
    if single_nu:
        choices["single_nu"] = Choice(single_nu, "the best Brier score on held-out rows")
    reason = "the best log loss on held-out rows" if winner else finding
    choices["sharpness"] = Choice(winner.sharpness if winner else 1.0, reason)
    choices["share_weight"] = Choice(winner.share_weight if winner else 0.0, reason)
    return Plan.of(**choices)
