"""The gaussian rule: one Gaussian for each class, fitted to the reconstructed training rows."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.threads import thread_map
from bayesdict.estimators.calibration import Calibrated, Calibration, calibrate, held_out_labels
from bayesdict.estimators.densities import class_moments, log_densities, marginal_log_densities
from bayesdict.estimators.gaussians import Moments, patterns_of
from bayesdict.estimators.stages import map_stage

G_GRID = (0.0, 0.25, 0.5, 0.75, 0.9, 1.0)
EPSILON_GRID = (1e-6, 1e-4, 1e-3, 0.005, 0.02, 0.1, 0.3, 1.0)
# Used when every class has one row, so that nothing can be held out.
UNTUNED = (0.0, 1.0)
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

    @property
    def settings(self) -> dict[str, float]:
        """What inner cross-validation chose."""
        return {"g": self.g, "epsilon": self.epsilon, "temperature": self.calibration.temperature}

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


def fit_gaussian_rule(
    draws: Sequence[Reconstruction], Y: Floats, labels: Integers, folds: list[Flags], n_threads: int
) -> GaussianRule:
    """Choose g, ε and the temperature on the last draw, then take the moments of every draw."""
    if Y.size < FEWEST_CELLS_FOR_THREADS:
        n_threads = 1
    sizes = np.bincount(labels)
    log_prior = np.log(sizes / len(labels))
    has_gaps = np.isnan(Y.min())
    if has_gaps:
        folds = [_with_few_patterns(held, Y) for held in folds]

    def moments_of(draw: Reconstruction, among: Flags | bool = True) -> Moments:
        members = (np.flatnonzero((labels == c) & among) for c in range(len(sizes)))
        return class_moments(map(draw.rows, members), draw.noise_variance)

    def prepare(held: Flags) -> tuple[Moments, Floats]:
        # Held-out rows are scored raw, as new rows will be.
        moments = moments_of(draws[-1], ~held)
        return moments, Y[held] if has_gaps else Y[held] @ moments.axes

    @cache
    def cross_validate(setting: tuple[float, float]) -> Calibrated:
        densities = marginal_log_densities if has_gaps else log_densities
        scores = np.vstack([densities(moments, held, *setting) for moments, held in prepared])
        return calibrate(scores, held_out_labels(labels, folds), log_prior)

    def grid_search(gs: Iterable[float], epsilons: Iterable[float]) -> tuple[float, float]:
        grid = list(product(gs, epsilons))
        results = map_stage("tuning", cross_validate, grid, n_threads)
        return grid[np.argmin([each.brier_score for each in results])]

    g, epsilon = UNTUNED
    calibration = Calibration(log_prior)
    if folds:
        prepared = map_stage("moments", prepare, folds, n_threads)
        if has_gaps:  # One coordinate at a time.
            _, epsilon = grid_search([0.5], EPSILON_GRID[1::2])
            g, _ = grid_search(G_GRID, [epsilon])
            _, epsilon = grid_search([g], EPSILON_GRID)
        else:
            g, epsilon = grid_search(G_GRID, EPSILON_GRID)
        calibration = cross_validate((g, epsilon)).calibration
    moments = map_stage("moments", moments_of, draws, n_threads)
    return GaussianRule(moments, g, epsilon, calibration)


def _with_few_patterns(held: Flags, Y: Floats) -> Flags:
    """The held-out rows, thinned evenly if their gaps have too many patterns."""
    rows = np.flatnonzero(held)
    thinned = np.zeros_like(held)
    n_patterns = len(patterns_of(np.isnan(Y[rows])))
    n_kept = len(rows) * min(MOST_PATTERNS, n_patterns) // n_patterns
    thinned[rows[np.linspace(0, len(rows) - 1, n_kept).astype(int)]] = True
    return thinned
