"""The one policy that settles ``scaling="auto"``, for the estimators and so for the commands."""

import math
from functools import partial
from itertools import product

import numpy as np

from bayesdict.core.arrays import Floats, Integers
from bayesdict.estimators.calibration import brier_scores, calibrate, held_out_labels
from bayesdict.estimators.coverage import uneven_columns
from bayesdict.estimators.densities import JITTER, class_moments, log_densities
from bayesdict.estimators.folds import INTERPOLATED, Fold, group_rows, inner_folds
from bayesdict.estimators.plan import Choice
from bayesdict.estimators.scaler import Scaler, constant_columns, fit_scaler, row_lengths
from bayesdict.estimators.stages import map_stage

SCALINGS = ("auto", "none", "columns", "rows")
# A column with so many times the usual spread is taken to have other units.
WIDEST_RATIO = 10
# Standardising changes too little to be worth a trial, if all spreads are within this ratio.
ALIKE_RATIO = 4
# Fewer columns are a table. More may be a picture, whose brightness can be a mere nuisance.
MANY_COLUMNS = 20
# The share by which gaps that follow the class may change the rows' lengths.
MOST_SHIFT = 0.005
# The comparison takes about this many rows.
MOST_ROWS = 1000
# It tries these g and ε of the gaussian rule.
SETTINGS = list(product((0.0, 0.75), (1e-3, 0.03, 1.0)))
PREPARED = Choice("none", "the rows have been brought to unit length already")


def choose_scaling(
    scaling: str, X: Floats, labels: Integers | None = None, groups: Integers | None = None
) -> Choice:
    """Guess from the columns' sizes. With labels, another scaling may prove clearly better."""
    if scaling != "auto":
        return Choice(scaling, "as given")
    is_counts = _is_sparse_counts(X)
    X = X[:, ~constant_columns(X) & ~np.isnan(X).all(axis=0)]
    if X.shape[1] < 2:
        return Choice("none", "there are no two columns to put on one scale")
    scaler = fit_scaler(X, "columns", centred=True)
    log_lengths = np.log(row_lengths(X))
    guess = _guess(scaler, labels is not None, log_lengths)
    if labels is None or guess is PREPARED:
        return guess
    if is_counts and log_lengths.std() > 0.3:
        guess = Choice("rows", "X holds sparse counts, in rows of very different lengths")
    candidates = {guess.value, "none"}
    # Gaps count as means in the comparison, and many such errors would favour standardising.
    if scaler.spread.max() > ALIKE_RATIO * scaler.spread.min() and np.isnan(X).mean() < 0.1:
        candidates.add("columns")
    # Gaps that follow the class would win the trial for whichever scaling shows them best.
    even = X[:, ~uneven_columns(X, labels)]
    if even.shape[1] < 2:
        return guess
    # They may also shift the lengths of one class's rows, in training alone.
    shift = np.mean(log_lengths - np.log(row_lengths(even)))
    if X.shape[1] >= MANY_COLUMNS and log_lengths.std() > 0.01 and abs(shift) < MOST_SHIFT:
        candidates.add("rows")
    if groups is None:
        groups = group_rows(X, labels=labels)
    return _compare(guess, sorted(candidates), even, labels, groups)


def _is_sparse_counts(X: Floats) -> bool:
    if X.shape[1] < 100 or np.mean(X == 0) <= 0.8:
        return False
    return not np.any((X < 0) | (X % 1 > 0))


def _guess(scaler: Scaler, labelled: bool, log_lengths: Floats) -> Choice:
    if scaler.spread.max() > WIDEST_RATIO * np.quantile(scaler.spread, 0.5, method="lower"):
        return Choice("columns", f"one column has over {WIDEST_RATIO} times the median spread")
    if len(scaler.spread) >= MANY_COLUMNS and np.abs(log_lengths).max() < 0.01:
        return PREPARED
    # A picture's corners barely vary, so there a tenth of the columns may be narrow. More may be,
    # if there are no labels to correct the guess.
    if len(scaler.spread) < MANY_COLUMNS:
        share = 0.0
    elif labelled:
        share = 0.1
    else:
        share = 0.5
    narrow, usual = np.quantile(scaler.high - scaler.low, [share, 0.5], method="lower")
    if usual > WIDEST_RATIO * narrow:
        return Choice("columns", f"some columns have under 1/{WIDEST_RATIO} of the median range")
    return Choice("none", "the columns are alike in size")


def _compare(
    guess: Choice, candidates: list[str], X: Floats, labels: Integers, groups: Integers
) -> Choice:
    """Cross-validate the plausible scalings. The folds are fixed, so no seed sways the choice."""
    rng = np.random.default_rng(0)
    n_classes = labels.max() + 1
    per_class = max(MOST_ROWS // n_classes, 5)
    real = groups != INTERPOLATED
    classes = (np.flatnonzero(real & (labels == c)) for c in range(n_classes))
    rows = np.concatenate([rng.permutation(members)[:per_class] for members in classes])
    folds = inner_folds(labels[rows], groups[rows], rng)
    if len(candidates) == 1 or not folds:
        return guess
    trial = partial(_held_out_losses, X[rows], labels[rows], folds)
    results = map_stage("choosing scaling", trial, candidates, unit="trial")
    losses = dict(zip(candidates, results, strict=True))

    # The guess stands unless another gains a standard error, and half a row's worth besides.
    best = min(losses, key=lambda scaling: losses[scaling].sum())
    # A group's rows are one piece of evidence.
    _, held_groups = np.unique(held_out_labels(groups[rows], folds), return_inverse=True)
    gains = np.bincount(held_groups, losses[guess.value] - losses[best])
    standard_error = math.sqrt(len(gains)) * gains.std()
    if gains.sum() <= standard_error + 0.5:
        return Choice(guess.value, f"{guess.reason}, and no other scaling did clearly better")
    scores = ", ".join(f"{scaling} {each.mean():.3f}" for scaling, each in losses.items())
    return Choice(best, f"it had clearly the best Brier score on held-out rows ({scores})")


def _held_out_losses(X: Floats, labels: Integers, folds: list[Fold], scaling: str) -> Floats:
    """Each held-out row's Brier score under the gaussian rule, at its best setting."""
    sizes = np.bincount(labels)
    by_fold = []
    for training, held in folds:
        # Fitted within the fold, to show how "columns" blows up a column that is rarely used.
        scaler = fit_scaler(X[training], scaling, centred=True, unit_length=True)
        Y = np.nan_to_num(scaler.apply(X))
        moments = class_moments((Y[training & (labels == c)] for c in range(len(sizes))), JITTER)
        rotated = Y[held] @ moments.axes
        by_fold.append([log_densities(moments, rotated, g, epsilon) for g, epsilon in SETTINGS])

    truth = held_out_labels(labels, folds)
    log_prior = np.log(sizes / len(labels))
    by_setting = []
    for scores in np.concatenate(by_fold, axis=1):
        calibration = calibrate(scores, truth, log_prior).calibration
        by_setting.append(brier_scores(calibration.probabilities(scores), truth))
    return min(by_setting, key=np.sum)
