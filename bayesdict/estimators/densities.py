"""The loops of ``gaussians`` over classes and patterns of gaps, which Ctrl-C can stop."""

from collections.abc import Iterable, Iterator

import numpy as np

from bayesdict.core.arrays import Floats
from bayesdict.core.progress import check_interrupt
from bayesdict.estimators.gaussians import (
    CovarianceForm,
    Moments,
    Pattern,
    PrecisionForm,
    Whitened,
    covariance_root,
    patterns_of,
    pooled_axes,
    whiten,
)

# An inverse of Σ_c costs a score about as many digits as its condition number has.
WORST_CONDITION = 1e10
# A noise variance that only keeps a covariance invertible when no class has any spread.
JITTER = 1e-12
# Classes are scored together until their factors have this many rows.
BLOCK_ROWS = 96


def class_moments(class_rows: Iterable[Floats], noise_variance: float) -> Moments:
    """The moments of one matrix of rows for each class."""
    means = []
    roots = []
    sizes = []
    for rows in class_rows:
        check_interrupt()
        mean = rows.mean(axis=0)
        means.append(mean)
        roots.append(covariance_root(rows - mean))
        sizes.append(len(rows))
    pooled, axes = pooled_axes(np.array(means), roots, np.array(sizes))
    check_interrupt()
    roots = [root @ axes for root in roots]
    return Moments(axes, np.array(means) @ axes, roots, pooled.clip(0), noise_variance)


def log_densities(moments: Moments, rotated: Floats, g: float, epsilon: float) -> Floats:
    """ln N(x | mean_c, Σ_c) of :eq:`jbdc-gaussian`, less a term that all classes share.

    ``rotated`` is ``X @ moments.axes``.
    """
    return _scores(whiten(moments, rotated, g, epsilon))


def marginal_log_densities(moments: Moments, Y: Floats, g: float, epsilon: float) -> Floats:
    """The same for rows with gaps, each on its observed features: :eq:`jbdc-gaussian-gaps`."""
    ridge = moments.ridge(epsilon)
    patterns = [pattern for pattern in patterns_of(np.isnan(Y)) if len(pattern.observed)]
    few_gaps = _cheaper_by_precision(moments, patterns, g, ridge)
    first_rows = {pattern.rows[0] for pattern in few_gaps}
    others = [pattern for pattern in patterns if pattern.rows[0] not in first_rows]

    centre = moments.means.mean(axis=0)
    centred = moments._replace(means=moments.means - centre)
    Y = np.nan_to_num(Y - moments.axes @ centre)
    scores = np.zeros((len(Y), len(moments.means)))
    if few_gaps:
        rows = np.concatenate([pattern.rows for pattern in few_gaps])
        scores[rows] = _scores_by_precision(centred, Y[rows], few_gaps, g, ridge)
    if others:
        form = CovarianceForm(centred, g, ridge)
        for pattern in others:
            check_interrupt()
            scores[pattern.rows] = _scores(form.whiten(Y[pattern.rows], pattern))
    return scores


def _scores(whitened: Whitened) -> Floats:
    scores = whitened.linear_scores()
    first = 0
    for factors in _in_blocks(whitened.factors):
        check_interrupt()
        scores[:, first : first + len(factors)] += whitened.woodbury_terms(first, factors)
        first += len(factors)
    return scores


def _in_blocks(factors: Iterable[Floats]) -> Iterator[list[Floats]]:
    block: list[Floats] = []
    for F in factors:
        block.append(F)
        if sum(map(len, block)) >= BLOCK_ROWS:
            yield block
            block = []
    if block:
        yield block


def _cheaper_by_precision(
    moments: Moments, patterns: list[Pattern], g: float, ridge: float
) -> list[Pattern]:
    """The patterns for which a factorisation on the gaps beats one on the observed features."""
    L, r = moments.axes.shape
    own_variance = max(np.vdot(root, root) for root in moments.roots)
    largest_variance = (1 - g) * moments.pooled.max() + g * own_variance
    # Wide data never get an L × L matrix.
    if r < L or largest_variance >= WORST_CONDITION * ridge:
        return []
    n_covariances = 1
    n_solved = len(moments.means)
    if g > 0:
        n_covariances = len(moments.means)
        n_solved += sum(map(len, moments.roots))

    def saving(pattern: Pattern) -> float:
        n_observed = len(pattern.observed)
        by_covariance = n_observed**2 * (n_observed / 3 + n_solved)
        by_precision = n_covariances * len(pattern.missing) ** 3
        return by_covariance - by_precision

    few_gaps = [pattern for pattern in patterns if len(pattern.missing) and saving(pattern) > 0]
    cost_of_inverses = 2 * n_covariances * L**3
    if sum(map(saving, few_gaps)) < cost_of_inverses:
        return []
    return few_gaps


def _scores_by_precision(
    moments: Moments, X: Floats, patterns: list[Pattern], g: float, ridge: float
) -> Floats:
    """The scores of ``X``, which has the rows of each pattern in turn."""
    axes = moments.axes
    means = moments.means @ axes.T
    shared = (axes * ((1 - g) * moments.pooled)) @ axes.T + ridge * np.eye(len(axes))
    if g == 0:  # One covariance, so what does not depend on the mean is left out.
        with_mean, _ = _marginal_terms(PrecisionForm(shared, means, X), patterns)
        return with_mean
    scores = np.empty((len(X), len(means)))
    for c, root in enumerate(moments.roots):
        own = root @ axes.T
        form = PrecisionForm(shared + g * (own.T @ own), means[[c]], X)
        with_mean, rest = _marginal_terms(form, patterns)
        scores[:, c] = with_mean[:, 0] + rest
    return scores


def _marginal_terms(form: PrecisionForm, patterns: list[Pattern]) -> tuple[Floats, Floats]:
    with_mean, rest = form.complete_terms()
    first = 0
    for pattern in patterns:
        check_interrupt()
        rows = slice(first, first + len(pattern.rows))
        gaps_with_mean, gaps_rest = form.gap_terms(rows, pattern.missing)
        with_mean[rows] += gaps_with_mean
        rest[rows] += gaps_rest
        first = rows.stop
    return with_mean, rest
