"""The gaussian rule: one Gaussian for each class, fitted to the reconstructed training rows."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.threads import thread_map
from bayesdict.estimators.calibration import (
    Calibration,
    calibrate,
    cautious_calibration,
    held_out_labels,
)
from bayesdict.estimators.coverage import unshown_columns
from bayesdict.estimators.densities import (
    JITTER,
    class_moments,
    log_densities,
    marginal_log_densities,
)
from bayesdict.estimators.folds import Fold
from bayesdict.estimators.gaussians import Moments, patterns_of
from bayesdict.estimators.low_rank import low_rank_fill
from bayesdict.estimators.stages import map_stage

G_GRID = (0.0, 0.25, 0.5, 0.75, 0.9, 1.0)
EPSILON_GRID = (1e-9, 1e-6, 1e-4, 1e-3, 0.005, 0.02, 0.1, 0.3, 1.0)
# Used when every class has one row, so that nothing can be held out.
UNTUNED = (0.0, 1.0)
# A class of one row has no covariance of its own, and no held-out row to show what g costs it. So
# g is 0 if more than this share of the rows are alone in their class.
MOST_ALONE = 0.05
# A fall in the mean Brier score that is worth about one point of accuracy.
CLEAR_GAIN = 0.02
# Each pattern of gaps costs a factorisation for each setting, so a fold holds out few of them.
MOST_PATTERNS = 80
BATCH_ROWS = 512
# With fewer cells than this the time goes in Python, and threads would only queue for it.
FEWEST_CELLS_FOR_THREADS = 20_000


class GaussianRule(NamedTuple):
    """The rule, with one set of moments for each kept draw."""

    draws: list[Moments]
    g: float
    epsilon: float
    calibration: Calibration
    fell_back: bool = False  #: Whether the raw rows took the place of the reconstructions.

    @property
    def settings(self) -> dict[str, float]:
        """What inner cross-validation chose."""
        settings = {"g": self.g, "epsilon": self.epsilon}
        if self.fell_back:
            settings["raw_rows"] = 1.0
        return settings | {"temperature": self.calibration.temperature}

    def scores(self, Y: Floats) -> Floats:
        """The log-densities under the last draw, less a term that all classes share."""
        moments = self.draws[-1]
        has_gaps = np.isnan(Y).any(axis=1)
        scores = np.empty((len(Y), len(moments.means)))
        if not has_gaps.all():
            rotated = Y[~has_gaps] @ moments.axes
            scores[~has_gaps] = log_densities(moments, rotated, self.g, self.epsilon)
        if has_gaps.any():
            scores[has_gaps] = marginal_log_densities(moments, Y[has_gaps], self.g, self.epsilon)
        return scores

    def probabilities(self, Y: Floats, n_threads: int) -> Floats:
        """Class probabilities, averaged over the draws. A row with gaps uses the last draw."""
        has_gaps = np.isnan(Y).any(axis=1)
        complete = Y[~has_gaps] if has_gaps.any() else Y
        result = np.empty((len(Y), len(self.calibration.log_prior)))

        def of_complete_rows(moments: Moments) -> Floats:
            scores = log_densities(moments, complete @ moments.axes, self.g, self.epsilon)
            return self.calibration.probabilities(scores)

        def fill_in(rows: Integers) -> None:
            scores = marginal_log_densities(self.draws[-1], Y[rows], self.g, self.epsilon)
            result[rows] = self.calibration.probabilities(scores)

        if len(complete):
            by_draw = thread_map(of_complete_rows, self.draws, n_threads)
            result[~has_gaps] = np.mean(by_draw, axis=0)
        incomplete = np.flatnonzero(has_gaps)
        starts = range(0, len(incomplete), BATCH_ROWS)
        thread_map(fill_in, [incomplete[first : first + BATCH_ROWS] for first in starts], n_threads)
        return result


class Reconstruction(NamedTuple):
    """A draw's view of the training rows, made on demand so that they are never all in memory."""

    rows: Callable[[Integers], Floats]
    noise_variance: float

    def without(self, columns: Flags) -> "Reconstruction":
        """The same view, with zeros in these columns."""
        return self._replace(rows=lambda rows: np.where(columns, 0, self.rows(rows)))


def raw_rows(Y: Floats) -> Reconstruction:
    """The view with no dictionary: the rows themselves, with any gaps filled."""
    # As one class: held-out rows are filled too, and must not shape their own class's mean.
    filled = low_rank_fill(Y, np.zeros(len(Y), dtype=np.intp))
    return Reconstruction(lambda rows: filled[rows], noise_variance=JITTER)


class Tuned(NamedTuple):
    """The best setting for one view of the rows."""

    g: float
    epsilon: float
    calibration: Calibration
    brier_score: float  #: The mean over the held-out rows.


def fit_gaussian_rule(
    draws: Sequence[Reconstruction],
    Y: Floats,
    labels: Integers,
    folds: list[Fold],
    n_threads: int,
    try_raw_rows: bool = False,
) -> GaussianRule:
    """Choose g, ε and the temperature on the last draw, then take the moments of every draw.

    With ``try_raw_rows``, the rows replace the draws if held-out rows clearly prefer them.
    """
    if Y.size < FEWEST_CELLS_FOR_THREADS:
        n_threads = 1
    unshown = unshown_columns(Y, labels)
    if unshown.any():  # A column of zeros treats all classes alike, whatever a new row has there.
        Y = np.where(unshown, 0, Y)
        draws = [draw.without(unshown) for draw in draws]
    if not folds:
        return _untuned_rule(draws, Y, labels)
    if np.isnan(Y.min()):
        folds = [Fold(training, _with_few_patterns(held, Y)) for training, held in folds]
    tuned = _tune(draws[-1], Y, labels, folds, n_threads)
    fell_back = False
    if try_raw_rows and tuned.brier_score > CLEAR_GAIN:
        raw = raw_rows(Y)
        rival = _tune(raw, Y, labels, folds, n_threads)
        fell_back = rival.brier_score < tuned.brier_score - CLEAR_GAIN
        if fell_back:
            draws = [raw]
            tuned = rival
    moments = map_stage("moments", partial(_moments, labels=labels), draws, n_threads)
    return GaussianRule(moments, tuned.g, tuned.epsilon, tuned.calibration, fell_back)


def _untuned_rule(draws: Sequence[Reconstruction], Y: Floats, labels: Integers) -> GaussianRule:
    moments = map_stage("moments", partial(_moments, labels=labels), draws)
    rule = GaussianRule(moments, *UNTUNED, Calibration(_log_shares(labels)))
    return rule._replace(calibration=cautious_calibration(rule.scores(Y), _log_shares(labels)))


def _tune(
    draw: Reconstruction, Y: Floats, labels: Integers, folds: list[Fold], n_threads: int
) -> Tuned:
    has_gaps = np.isnan(Y.min())
    truth = held_out_labels(labels, folds)

    def prepare(fold: Fold) -> tuple[Moments, Floats]:
        training, held = fold
        # Held-out rows are scored raw, as new rows will be.
        moments = _moments(draw, labels, training)
        return moments, Y[held] if has_gaps else Y[held] @ moments.axes

    @cache
    def cross_validate(setting: tuple[float, float]) -> Tuned:
        densities = marginal_log_densities if has_gaps else log_densities
        scores = np.vstack([densities(moments, held, *setting) for moments, held in prepared])
        brier_score, calibration = calibrate(scores, truth, _log_shares(labels))
        return Tuned(*setting, calibration, brier_score / len(truth))

    def grid_search(gs: Iterable[float], epsilons: Iterable[float]) -> Tuned:
        results = map_stage("tuning", cross_validate, list(product(gs, epsilons)), n_threads)
        return min(results, key=lambda each: each.brier_score)

    prepared = map_stage("moments", prepare, folds, n_threads)
    is_alone = np.bincount(labels)[labels] == 1
    gs = G_GRID[:1] if is_alone.mean() > MOST_ALONE else G_GRID
    if not has_gaps:
        return grid_search(gs, EPSILON_GRID)
    # One coordinate at a time.
    best = grid_search([min(0.5, max(gs))], EPSILON_GRID[::2])
    best = grid_search(gs, [best.epsilon])
    return grid_search([best.g], EPSILON_GRID)


def _moments(draw: Reconstruction, labels: Integers, among: Flags | bool = True) -> Moments:
    members = (np.flatnonzero((labels == c) & among) for c in range(labels.max() + 1))
    return class_moments(map(draw.rows, members), draw.noise_variance)


def _log_shares(labels: Integers) -> Floats:
    return np.log(np.bincount(labels) / len(labels))


def _with_few_patterns(held: Flags, Y: Floats) -> Flags:
    """The held-out rows, thinned evenly if their gaps have too many patterns."""
    rows = np.flatnonzero(held)
    thinned = np.zeros_like(held)
    n_patterns = len(patterns_of(np.isnan(Y[rows])))
    n_kept = len(rows) * min(MOST_PATTERNS, n_patterns) // n_patterns
    thinned[rows[np.linspace(0, len(rows) - 1, n_kept).astype(int)]] = True
    return thinned
