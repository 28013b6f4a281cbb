"""The held-out trial, which asks whether a mixture's clusters help, and calibrates the winner."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.optimize import Bounds, minimize
from scipy.special import log_softmax, softmax

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.estimators.calibration import brier_scores
from bayesdict.estimators.folds import Fold, inner_folds
from bayesdict.estimators.mixtures.base import Fitted, log_shares
from bayesdict.estimators.mixtures.single import SingleCluster
from bayesdict.estimators.plan import Choice, Plan
from bayesdict.estimators.stages import map_stage
from bayesdict.isvm.model import Data

# The single cluster's ν is one of these over √d. Each is the spread of a prior draw's scores.
SCORE_SPREADS = np.array([0.7, 4, 24, 144])
# Folds are added until they hold this many groups of rows. More would hardly change the result.
ENOUGH_GROUPS = 500
# To replace the mixture, a candidate must lead it by so many standard errors.
CLEAR_LEAD = 1.0


class Calibrated(NamedTuple):
    """A candidate's numbers in :eq:`isvm-calibration`, and how it did with them."""

    sharpness: Floats  #: One for each of its sets of scores.
    share_weight: float
    losses: Floats  #: The Brier score of each held-out row.


def with_trial(
    plan: Plan,
    data: Data,
    groups: Integers,
    fit_briefly: Callable[[Flags], Fitted] | None,
    rng: Generator,
) -> Plan:
    """The plan with what the trial finds. ``fit_briefly`` takes a mask of rows; None skips it."""
    if fit_briefly is None:
        return _with_choices(plan, "mixture", "held_out_trial=False")
    folds = _enough(inner_folds(data.labels, groups, rng), groups)
    if not folds:
        return _with_choices(plan, "mixture", "no class has rows to spare for a held-out trial")
    fits = map_stage("held-out trial", fit_briefly, [fold.training for fold in folds], unit="fold")
    by_fold = zip(fits, folds, strict=True)
    mixture_scores = np.vstack(
        [fit.scores(plan.family, data.X[i], data.U[i]) for fit, (_, i) in by_fold]
    )
    nus = SCORE_SPREADS / math.sqrt(data.U.shape[1] - 1)
    single_scores = _single_cluster_scores(data, folds, nus, fits[0].hinge)

    rows = np.concatenate([np.flatnonzero(fold.held) for fold in folds])
    _, held_groups = np.unique(groups[rows], return_inverse=True)
    # Each group counts once, or one row that is repeated many times would decide.
    weights = 1 / np.bincount(held_groups)[held_groups]
    judged = data.labels[rows], log_shares(data.labels), weights
    singles = [calibrate([scores], *judged) for scores in single_scores]
    best = int(np.argmin([each.losses.sum() for each in singles]))
    candidates = {
        "mixture": calibrate([mixture_scores], *judged),
        "one cluster": singles[best],
        "both": calibrate([mixture_scores, single_scores[best]], *judged),
    }

    winner = min(candidates, key=lambda name: candidates[name].losses.sum())
    # The rows of a group stand or fall together, so the error is taken over groups.
    gains = np.bincount(held_groups, candidates["mixture"].losses - candidates[winner].losses)
    if gains.sum() <= CLEAR_LEAD * math.sqrt(len(gains)) * gains.std():
        winner = "mixture"
    scores = ", ".join(
        f"{name} {each.losses.sum() / len(gains):.3f}" for name, each in candidates.items()
    )
    verdict = f"{'nothing' if winner == 'mixture' else 'it'} beat the mixture by a standard error"
    evidence = f"{len(rows):,} held-out rows"
    if len(gains) < len(rows):
        evidence += f" in {len(gains):,} group{'s' if len(gains) > 1 else ''}"
    finding = f"{verdict} on {evidence} (Brier scores: {scores})"
    return _with_choices(plan, winner, finding, candidates[winner], float(nus[best]))


def calibrate(
    scores: list[Floats], labels: Integers, log_shares: Floats, weights: Floats
) -> Calibrated:
    """The numbers of :eq:`isvm-calibration` with the least log loss, under a weak prior."""
    spreads = np.array([each.std(axis=1).mean() or 1.0 for each in scores])
    standardised = np.array(scores) / spreads[:, None, None]
    # Laplace's rule: n flawless groups cannot justify odds much beyond n to 1.
    doubt = 1 / (weights.sum() + 2)
    targets = (1 - doubt) * np.eye(len(log_shares))[labels] + doubt * np.exp(log_shares)
    row_weight = weights[:, None]

    def cost_and_gradient(point: Floats) -> tuple[float, Floats]:
        log_a, b = point[:-1], point[-1]
        terms = np.exp(log_a)[:, None, None] * standardised
        log_probabilities = log_softmax(terms.sum(axis=0) + b * log_shares, axis=1)
        cost = -np.vdot(row_weight * targets, log_probabilities) + log_a @ log_a / 8 + b**2 / 2
        errors = row_weight * (np.exp(log_probabilities) - targets)
        by_log_a = np.tensordot(terms, errors) + log_a / 4
        return cost, np.append(by_log_a, np.sum(errors @ log_shares) + b)

    start = np.zeros(len(scores) + 1)
    found = minimize(cost_and_gradient, start, jac=True, bounds=Bounds(-8, 8), tol=1e-4).x
    a = np.exp(found[:-1]) / spreads
    b = round(float(found[-1]), 9)
    probabilities = softmax(np.tensordot(a, scores, 1) + b * log_shares, axis=1)
    return Calibrated(a, b, weights * brier_scores(probabilities, labels))


def _enough(folds: list[Fold], groups: Integers) -> list[Fold]:
    """The first few folds."""
    n_held = np.cumsum([len(np.unique(groups[fold.held])) for fold in folds])
    return folds[: np.searchsorted(n_held, ENOUGH_GROUPS) + 1]


def _single_cluster_scores(
    data: Data, folds: list[Fold], nus: Floats, hinge: tuple[float, float] | None
) -> Floats:
    """The held-out rows' class scores under each ν, fold after fold."""
    training = [fold.training for fold in folds for _ in nus]
    eta = SingleCluster(data, hinge).fit(np.tile(nus, len(folds)), training)
    by_fold = zip(folds, np.split(eta, len(folds)), strict=True)
    return np.concatenate([data.U[held] @ weights.mT for (_, held), weights in by_fold], axis=1)


def _with_choices(
    plan: Plan, predictor: str, finding: str, winner: Calibrated | None = None, nu: float = 1.0
) -> Plan:
    reason = "the best log loss on held-out rows" if winner else finding
    sharpness = winner.sharpness.tolist() if winner else [1.0]
    choices = dict(plan.choices)
    choices["predictor"] = Choice(predictor, finding)
    choices["sharpness"] = Choice(0.0 if predictor == "one cluster" else sharpness[0], reason)
    choices["share_weight"] = Choice(winner.share_weight if winner else 0.0, reason)
    if predictor != "mixture":
        choices["single_nu"] = Choice(nu, "the best Brier score on held-out rows")
        choices["single_sharpness"] = Choice(sharpness[-1], reason)
    return Plan.of(**choices)
