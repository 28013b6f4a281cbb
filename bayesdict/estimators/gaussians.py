"""One Gaussian for each class: its moments, and the densities of rows with or without gaps."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dtrtrs

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.progress import pulse

# An inverse of Σ_c costs a score about as many digits as its condition number has.
WORST_CONDITION = 1e10


class Moments(NamedTuple):
    """Class means and covariances, on axes that make the pooled covariance S diagonal."""

    axes: Floats  #: L × r, orthonormal. Directions outside them treat all classes alike.
    means: Floats  #: C × r
    roots: list[Floats]  #: S_c = root.T @ root, with at most r rows.
    pooled: Floats  #: The diagonal of S.
    noise_variance: float  #: 1 / λ_y


def class_moments(class_rows: Iterable[Floats], noise_variance: float) -> Moments:
    """The moments of one matrix of rows for each class."""
    means, degrees = [], []
    roots: list[Any] = []
    for rows in class_rows:
        pulse()
        means.append(rows.mean(axis=0))
        degrees.append(len(rows) - 1)
        root = rows - means[-1]
        if len(root) > root.shape[1]:
            spreads, directions = np.linalg.eigh(root.T @ root)
            root = np.sqrt(spreads.clip(0))[:, None] * directions.T
        roots.append(root / np.sqrt(max(degrees[-1], 1)))
    weights = np.sqrt(np.array(degrees) / max(sum(degrees), 1))
    pooled_root = np.vstack([weight * root for weight, root in zip(weights, roots, strict=True)])
    span = None
    if 2 * (len(pooled_root) + len(means)) < len(means[0]):
        # Far more features than rows: work in the span of the rows, never with an L × L matrix.
        span = np.linalg.qr(np.vstack([pooled_root, *means]).T)[0]
        pooled_root = pooled_root @ span
    pooled, axes = np.linalg.eigh(pooled_root.T @ pooled_root)
    pulse()
    axes = axes if span is None else span @ axes
    roots = [root @ axes for root in roots]
    return Moments(axes, np.array(means) @ axes, roots, pooled.clip(0), noise_variance)


def log_densities(moments: Moments, rotated: Floats, g: float, epsilon: float) -> Floats:
    """ln N(x | mean_c, Σ_c) of :eq:`jbdc-gaussian`, less a term that all classes share.

    ``rotated`` is ``X @ moments.axes``. Whitening by the part of Σ_c that all classes share leaves
    I + FᵀF with a short F, which Woodbury's identity inverts.
    """
    whiten = 1 / np.sqrt((1 - g) * moments.pooled + _floor(moments, epsilon))
    centre = moments.means.mean(axis=0)
    X, means = (rotated - centre) * whiten, (moments.means - centre) * whiten
    factors = (root * (np.sqrt(g) * whiten) for root in moments.roots)
    return _whitened_scores(X, means, factors if g else ())


class Pattern(NamedTuple):
    """The rows that have the same gaps."""

    rows: Integers
    seen: Integers
    missing: Integers


def patterns_of(gaps: Flags) -> list[Pattern]:
    """The patterns among these rows' gaps."""
    members = defaultdict(list)
    for i, row in enumerate(gaps):
        members[row.tobytes()].append(i)
    return [
        Pattern(np.array(rows), np.flatnonzero(~gaps[rows[0]]), np.flatnonzero(gaps[rows[0]]))
        for rows in members.values()
    ]


def marginal_log_densities(moments: Moments, Y: Floats, g: float, epsilon: float) -> Floats:
    """The same for rows with gaps, each on its observed features: :eq:`jbdc-gaussian-gaps`.

    Each pattern costs a factorisation: on its gaps or on its other features, whichever is cheaper.
    """
    (L, r), centre = moments.axes.shape, moments.means.mean(axis=0)
    floor, n_covariances = _floor(moments, epsilon), len(moments.means) if g else 1
    n_solved = len(moments.means) + (sum(map(len, moments.roots)) if g else 0)

    def saving(pattern: Pattern) -> float:
        u, m = len(pattern.seen), len(pattern.missing)
        return u**2 * (u / 3 + n_solved) - n_covariances * m**3

    patterns = [pattern for pattern in patterns_of(np.isnan(Y)) if len(pattern.seen)]
    few_gaps = [pattern for pattern in patterns if len(pattern.missing) and saving(pattern) > 0]
    widest = (1 - g) * moments.pooled.max() + g * max(np.vdot(each, each) for each in moments.roots)
    # Wide data never get an L × L matrix.
    can_invert = r == L and widest < WORST_CONDITION * floor
    if not can_invert or sum(map(saving, few_gaps)) < 2 * n_covariances * L**3:
        few_gaps = []
    taken = {pattern.rows[0] for pattern in few_gaps}
    others = [pattern for pattern in patterns if pattern.rows[0] not in taken]
    centred = moments._replace(means=moments.means - centre)
    scores, Y = np.zeros((len(Y), len(moments.means))), np.nan_to_num(Y - moments.axes @ centre)
    for route, its_patterns in (_correct_for_gaps, few_gaps), (_restrict_to_seen, others):
        if its_patterns:
            route(centred, Y, its_patterns, g, floor, scores)
    return scores


def _restrict_to_seen(
    moments: Moments, Y: Floats, patterns: list[Pattern], g: float, floor: float, scores: Floats
) -> None:
    """Fill in the scores of these patterns as :func:`log_densities` would, on their features."""
    axes, variances = moments.axes, (1 - g) * moments.pooled
    ends = np.cumsum([len(moments.means), *map(len, moments.roots)])[:-1]
    stacked = np.vstack([moments.means, *(np.sqrt(g) * root for root in moments.roots if g)])
    if spans_all := len(axes) == len(variances):
        by_feature, shared = axes @ stacked.T, (axes * variances) @ axes.T
    for rows, seen, _ in patterns:
        pulse()
        X = Y[rows][:, seen].T
        if spans_all:
            parts, covariance = by_feature[seen], shared[seen].take(seen, axis=1)
        else:
            X, R = _in_span(axes[seen], X)
            parts, covariance = R @ stacked.T, (R * variances) @ R.T
        covariance[np.diag_indices_from(covariance)] += floor
        lower = dpotrf(covariance, lower=True)[0]
        means, *factors = np.split(dtrtrs(lower, parts, lower=True)[0].T, ends)
        scores[rows] = _whitened_scores(
            dtrtrs(lower, X, lower=True)[0].T, means, factors if g else ()
        )


def _in_span(A: Floats, X: Floats) -> tuple[Floats, Floats]:
    """QᵀX and R, where A = QR. Unless A's columns are dependent, Q need not be formed."""
    R, is_singular = dpotrf(A.T @ A)
    if is_singular or len(A) < len(R):
        Q, R = np.linalg.qr(A)
        return Q.T @ X, R
    return dtrtrs(R, A.T @ X, trans=1)[0], R


def _correct_for_gaps(
    moments: Moments, Y: Floats, patterns: list[Pattern], g: float, floor: float, scores: Floats
) -> None:
    """Fill in the scores of these patterns from each Σ_c's inverse: :eq:`jbdc-gaussian-inverse`."""
    axes, means = moments.axes, moments.means @ moments.axes.T
    shared = (axes * ((1 - g) * moments.pooled)) @ axes.T + floor * np.eye(len(axes))
    rows = np.concatenate([pattern.rows for pattern in patterns])
    if not g:  # One covariance, so what does not depend on the mean is left out.
        scores[rows] = _score_by_inverse(shared, means, Y[rows], patterns)[0]
        return
    for c, root in enumerate(moments.roots):
        own = root @ axes.T
        of_mean, rest = _score_by_inverse(shared + g * (own.T @ own), means[[c]], Y[rows], patterns)
        scores[rows, c] = of_mean[:, 0] + rest


def _score_by_inverse(
    covariance: Floats, means: Floats, X: Floats, patterns: list[Pattern]
) -> tuple[Floats, Floats]:
    """:eq:`jbdc-gaussian-inverse`: the terms with each mean in them, and the sum of the rest.

    ``X`` has the patterns' rows in turn. Terms of the size of P cancel here, so all must come from
    the same rounded P.
    """
    lower = dpotrf(covariance, lower=True)[0]
    triangle = dpotri(lower, lower=True)[0]
    P = np.add(triangle, triangle.T, order="C")
    np.fill_diagonal(P, triangle.diagonal())
    P_X, P_means = X @ P, means @ P
    of_means = X @ P_means.T - np.vecdot(means, P_means) / 2
    rest, last = -np.vecdot(X, P_X) / 2 - np.log(lower.diagonal()).sum(), 0
    for rows, _, missing in patterns:
        pulse()
        here = slice(last, last := last + len(rows))
        lower = dpotrf(P.take(missing, 0).take(missing, 1).T, lower=True, overwrite_a=True)[0]
        x = dtrtrs(lower, P_X[here].take(missing, 1).T, lower=True)[0].T
        m = dtrtrs(lower, P_means.take(missing, 1).T, lower=True)[0].T
        of_means[here] += np.vecdot(m, m) / 2 - x @ m.T
        rest[here] += np.vecdot(x, x) / 2 - np.log(lower.diagonal()).sum()
    return of_means, rest


def _floor(moments: Moments, epsilon: float) -> float:
    return moments.noise_variance + epsilon * moments.pooled.sum() / len(moments.axes)


def _whitened_scores(X: Floats, means: Floats, factors: Iterable[Floats]) -> Floats:
    scores = X @ means.T - np.sum(means**2, axis=1) / 2
    for c, F in enumerate(factors):
        pulse()
        lower = dpotrf(np.eye(len(F)) + F @ F.T, lower=True)[0]
        explained = dtrtrs(lower, (X @ F.T - F @ means[c]).T, lower=True)[0]
        scores[:, c] += np.sum(explained**2, axis=0) / 2 - np.log(lower.diagonal()).sum()
    return scores
