"""The algebra of one Gaussian for each class. ``densities`` loops it over classes and gaps."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dtrtrs

from bayesdict.core.arrays import Flags, Floats, Integers


class Moments(NamedTuple):
    """Class means and covariances, on axes that make the pooled covariance S diagonal."""

    axes: Floats  #: L × r, orthonormal. Directions outside them treat all classes alike.
    means: Floats  #: C × r
    roots: list[Floats]  #: S_c = root.T @ root, with at most r rows.
    pooled: Floats  #: The diagonal of S.
    noise_variance: float  #: 1 / λ_y

    def ridge(self, epsilon: float) -> float:
        """What is added to each variance: the noise, and ε times the mean pooled variance."""
        return self.noise_variance + epsilon * self.pooled.sum() / len(self.axes)


def square_root(gram: Floats) -> Floats:
    """An F with FᵀF = ``gram``, which may be singular."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    return np.sqrt(eigenvalues.clip(0))[:, None] * eigenvectors.T


def covariance_root(centred: Floats) -> Floats:
    """An F with no more rows than columns, such that FᵀF is the covariance of these rows."""
    n_rows, n_features = centred.shape
    root = square_root(centred.T @ centred) if n_rows > n_features else centred
    return root / np.sqrt(max(n_rows - 1, 1))


def pooled_axes(means: Floats, roots: list[Floats], sizes: Integers) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of the pooled covariance."""
    degrees = sizes - 1
    weights = np.sqrt(degrees / max(degrees.sum(), 1))
    root = np.vstack([weight * each for weight, each in zip(weights, roots, strict=True)])
    if 2 * (len(root) + len(means)) >= means.shape[1]:
        return np.linalg.eigh(root.T @ root)
    # Far more features than rows: work in the span of the rows, never with an L × L matrix.
    span, _ = np.linalg.qr(np.vstack([root, means]).T)
    root = root @ span
    eigenvalues, eigenvectors = np.linalg.eigh(root.T @ root)
    return eigenvalues, span @ eigenvectors


class Whitened(NamedTuple):
    """Rows and classes after whitening by the part of Σ_c that all share, which leaves I + FᵀF."""

    X: Floats
    means: Floats
    factors: Iterable[Floats]  #: Each class's F. With g = 0 there are none.

    def linear_scores(self) -> Floats:
        """Each row's log-density in each class if every F were 0, less what all classes share."""
        return self.X @ self.means.T - np.sum(self.means**2, axis=1) / 2

    def woodbury_terms(self, first: int, factors: list[Floats]) -> Floats:
        """What some classes' F add to their log-densities, by Woodbury's identity."""
        # One product serves them all, since a thin one is hardly cheaper.
        ends = np.cumsum([len(F) for F in factors])
        products = np.split(np.vstack(factors) @ self.X.T, ends[:-1])
        terms = np.empty((len(factors), len(self.X)))
        for c, (F, F_X) in enumerate(zip(factors, products, strict=True)):
            lower = _cholesky(np.eye(len(F)) + F @ F.T)
            explained = _solve_lower(lower, F_X - (F @ self.means[first + c])[:, None])
            terms[c] = np.sum(explained**2, axis=0) / 2 - _half_log_determinant(lower)
        return terms.T


def whiten(moments: Moments, rotated: Floats, g: float, epsilon: float) -> Whitened:
    """Complete rows, on the moments' axes. There the shared part of Σ_c is diagonal."""
    scale = 1 / np.sqrt((1 - g) * moments.pooled + moments.ridge(epsilon))
    centre = moments.means.mean(axis=0)
    X = (rotated - centre) * scale
    means = (moments.means - centre) * scale
    factors = (root * (np.sqrt(g) * scale) for root in moments.roots if g > 0)
    return Whitened(X, means, factors)


class Pattern(NamedTuple):
    """The rows that have the same gaps."""

    rows: Integers
    observed: Integers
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


class CovarianceForm:
    """Marginals from the covariance: keep its rows and columns for the observed features."""

    def __init__(self, moments: Moments, g: float, ridge: float) -> None:
        self.axes = moments.axes
        self.variances = (1 - g) * moments.pooled
        self.ridge = ridge
        # The means and every F are stacked, so that one triangular solve whitens them all.
        blocks = [moments.means, *(np.sqrt(g) * root for root in moments.roots if g > 0)]
        self.stacked = np.vstack(blocks)
        self.ends = np.cumsum([len(block) for block in blocks])[:-1]
        self.spans_all_features = len(self.axes) == len(self.variances)
        if self.spans_all_features:
            self.by_feature = self.axes @ self.stacked.T
            self.shared = (self.axes * self.variances) @ self.axes.T

    def whiten(self, Y: Floats, pattern: Pattern) -> Whitened:
        """Rows of one pattern, with 0 in their gaps, and the classes, on the observed features."""
        observed = pattern.observed
        if self.spans_all_features:
            X = Y[:, observed].T
            stacked = self.by_feature[observed]
            covariance = self.shared[observed].take(observed, axis=1)
        else:
            X, R = _in_span(self.axes, Y, pattern)
            stacked = R @ self.stacked.T
            covariance = (R * self.variances) @ R.T
        covariance[np.diag_indices_from(covariance)] += self.ridge
        lower = _cholesky(covariance)
        means, *factors = np.split(_solve_lower(lower, stacked).T, self.ends)
        return Whitened(_solve_lower(lower, X).T, means, factors)


class PrecisionForm:
    """Marginals from the precision P, with a correction for the gaps.

    Each method returns the terms that have a mean in them, with a column for each mean, and the sum
    of the rest. Terms of the size of P cancel, so all must come from the same rounded P.
    """

    def __init__(self, covariance: Floats, means: Floats, X: Floats) -> None:
        lower = _cholesky(covariance)
        triangle, _ = dpotri(lower, lower=True)
        self.P = np.add(triangle, triangle.T, order="C")
        np.fill_diagonal(self.P, triangle.diagonal())
        self.half_log_determinant = _half_log_determinant(lower)
        self.X = X
        self.means = means
        self.P_X = X @ self.P
        self.P_means = means @ self.P

    def complete_terms(self) -> tuple[Floats, Floats]:
        """The log-density of each row, with 0 in its gaps: :eq:`jbdc-gaussian-inverse`."""
        with_mean = self.X @ self.P_means.T - np.vecdot(self.means, self.P_means) / 2
        rest = -np.vecdot(self.X, self.P_X) / 2 - self.half_log_determinant
        return with_mean, rest

    def gap_terms(self, rows: slice, missing: Integers) -> tuple[Floats, Floats]:
        """What integrating out these rows' gaps adds: :eq:`jbdc-gaussian-inverse`."""
        block = self.P.take(missing, axis=0).take(missing, axis=1)
        lower, _ = dpotrf(block.T, lower=True, overwrite_a=True)
        x = _solve_lower(lower, self.P_X[rows].take(missing, axis=1).T).T
        m = _solve_lower(lower, self.P_means.take(missing, axis=1).T).T
        with_mean = np.vecdot(m, m) / 2 - x @ m.T
        rest = np.vecdot(x, x) / 2 - _half_log_determinant(lower)
        return with_mean, rest


def _in_span(axes: Floats, Y: Floats, pattern: Pattern) -> tuple[Floats, Floats]:
    """QᵀY and R, where QR is the axes' observed part. If that has full rank, Q is never formed."""
    _, observed, missing = pattern
    if len(missing) < len(observed):  # The whole axes are orthonormal.
        lost = axes[missing]
        gram = np.eye(axes.shape[1]) - lost.T @ lost
    else:
        kept = axes[observed]
        gram = kept.T @ kept
    R, is_singular = dpotrf(gram)
    if is_singular or len(observed) < len(R):
        Q, R = np.linalg.qr(axes[observed])
        return Q.T @ Y[:, observed].T, R
    return dtrtrs(R, (Y @ axes).T, trans=1)[0], R


# LAPACK is called directly, since SciPy's checks outlast the small problem of one pattern.
def _cholesky(matrix: Floats) -> Floats:
    return dpotrf(matrix, lower=True)[0]


def _solve_lower(lower: Floats, B: Floats) -> Floats:
    return dtrtrs(lower, B, lower=True)[0]


def _half_log_determinant(lower: Floats) -> float:
    return np.log(lower.diagonal()).sum()
