"""The exact posterior of a tiny infinite SVM, over every partition, and a chain's check by it.

The posterior uses the model's densities and numerical integration, and none of the conditionals.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import stats
from scipy.special import expit, gammaln, logsumexp, ndtri, softmax

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_count
from bayesdict.core.threads import serial_blas
from bayesdict.isvm.diagonal import Diagonal
from bayesdict.isvm.families import Bernoulli, Family, Gaussian, Multinomial
from bayesdict.isvm.model import Data, Prior, State
from bayesdict.verify.partitions import compare_visits, partitions_of
from bayesdict.verify.result import Result
from bayesdict.verify.sampling import seeded

MOST_ROWS = 7
# Positive unknowns are integrated over their logarithm, by the trapezoid rule.
LOG_GRID, STEP = np.linspace(-30, 30, 1201, retstep=True)
# η is integrated on each of several sets of quasi-random points, whose spread shows the error.
N_SETS, N_POINTS = 8, 2**15
# From a row's class scores under many classifiers, and its label, to its φ under each.
LabelFactor = Callable[[Floats, int], Floats]


class Exact(NamedTuple):
    """The answers that a sampler must reproduce, as each set of points gives them."""

    partitions: Integers  #: Every partition, with clusters numbered by first appearance.
    probabilities: Floats  #: The posterior probability of each, sets × partitions.
    scores: Floats  #: T, the posterior mean of the first row's score under its own cluster.


def first_row_score(eta: Floats, data: Data) -> Floats:
    """The first row's η·u under each classifier; with more classes, its own less their mean."""
    scores = eta @ data.U[0]
    return scores[..., 0] if data.n_classes == 2 else scores[..., data.labels[0]] - scores.mean(-1)


def enumerate_posterior(
    state: State, data: Data, prior: Prior, label_factor: LabelFactor | None = None
) -> Exact:
    """The exact posterior of :eq:`isvm-target`, with the hinge's φ unless another is given.

    Of ``state`` only a fixed α and σ² are read.
    """
    n = len(data.X)
    if n > MOST_ROWS or len(prior.family.A) != 1 + isinstance(prior.family, Multinomial):
        raise ValueError(
            f"Enumeration needs at most {MOST_ROWS} rows and one column (two for the multinomial); "
            f"got the shape {data.X.shape}."
        )
    alphas, log_alpha_weights = _quadrature(prior.alpha, state.alpha)
    variances, log_variance_weights = _quadrature(prior.variance, state.variance)
    mu, log_mu_weights = _mean_quadrature(prior.family)
    gates = np.array([prior.family.log_likelihood(data.X, mu, each) for each in variances])
    factors, scores = _label_factors(data, prior, label_factor or partial(_hinge_factor, prior))

    @cache
    def block(rows: tuple[int, ...]) -> tuple[Floats, Floats, Floats]:
        phi = factors[list(rows)].prod(axis=0)
        log_gate = logsumexp(gates[:, list(rows)].sum(axis=1) + log_mu_weights, axis=1)
        return log_gate, gammaln(len(rows)) + np.log(phi.mean(1)), np.average(scores, 1, phi)

    partitions, log_weights, means = np.array(list(partitions_of(n))), [], []
    for z in partitions:
        blocks = [block(tuple(np.flatnonzero(z == k))) for k in range(z.max() + 1)]
        log_gates, log_others, block_scores = zip(*blocks, strict=True)
        seating = len(blocks) * np.log(alphas) + gammaln(alphas) - gammaln(alphas + n)
        log_gate = logsumexp(sum(log_gates) + log_variance_weights)
        log_weights.append(logsumexp(seating + log_alpha_weights) + log_gate + sum(log_others))
        means.append(block_scores[0])
    probabilities = softmax(log_weights, axis=0)
    return Exact(partitions, probabilities.T, np.sum(probabilities * means, axis=0))


def _quadrature(law: Any, fixed: float) -> tuple[Floats, Floats]:
    if law is None:
        return np.array([fixed]), np.zeros(1)
    points = np.exp(np.linspace(-5, 6, 89))
    return points, np.log(points) + [law.logpdf(point) for point in points]


def _mean_quadrature(family: Family) -> tuple[Floats, Floats]:
    if isinstance(family, Diagonal):  # A grid over ln v, and over m in units of its prior's spread.
        log_variances, units = np.meshgrid(np.linspace(-7, 9, 81), np.linspace(-8, 8, 161))
        variances = np.exp(log_variances.ravel())
        spreads = np.sqrt(variances / family.weight)
        points = np.column_stack([family.A + spreads * units.ravel(), variances])
        log_densities = [family.prior().logpdf(point) for point in points]
        return points, np.log(0.2 * variances * 0.1 * spreads) + log_densities
    if isinstance(family, Gaussian):
        mu, widths = family.A + np.sqrt(family.B) * LOG_GRID / 4, np.sqrt(family.B) / 4
    elif isinstance(family, Bernoulli | Multinomial):
        mu, widths = expit(LOG_GRID), expit(LOG_GRID) * expit(-LOG_GRID)
    else:
        mu = widths = np.exp(LOG_GRID)
    points = np.column_stack([mu, 1 - mu] if isinstance(family, Multinomial) else [mu])
    return points, np.log(STEP * widths) + [family.prior().logpdf(point) for point in points]


def _hinge_factor(prior: Prior, scores: Floats, label: int) -> Floats:
    raised = scores + prior.margin * (np.arange(scores.shape[1]) != label)
    return np.exp(-2 * prior.c * (raised.max(axis=1) - scores[:, label]))


def _label_factors(data: Data, prior: Prior, label_factor: LabelFactor) -> tuple[Floats, Floats]:
    """Each row's φ, and the first row's score, at evenly spread points of η's prior."""
    shape = data.n_scores, data.U.shape[1]
    uniform = stats.qmc.Sobol(shape[0] * shape[1], seed=0).random(N_SETS * N_POINTS)
    eta = prior.nu * ndtri(uniform.clip(1e-12)).reshape(-1, *shape)
    factors = []
    for u, label in zip(data.U, data.labels, strict=True):
        scores = eta @ u if data.n_classes > 2 else (eta @ u) * [0, 1]
        factors.append(label_factor(scores, label))
    sets = N_SETS, N_POINTS
    return np.reshape(factors, (-1, *sets)), first_row_score(eta, data).reshape(sets)


def check_enumeration(
    step: Callable[[State, Data, Prior, Generator], Any],
    state: State,
    data: Data,
    prior: Prior,
    n_sweeps: int = 20_000,
    false_alarm: float = 1e-4,
    seed: int = 0,
    *,
    label_factor: LabelFactor | None = None,
) -> Result:
    """Check an infinite SVM's chain against the exact posterior over every partition.

    It is :func:`check_partitions` with the infinite SVM's posterior, integrated numerically.
    The mean of the first row's score is compared too, and the evidence holds its ``score_error``.

    Parameters
    ----------
    step : callable
        ``step(state, data, prior, rng)`` changes the state, or returns a new one.
    state, data, prior
        A problem of at most seven rows and one column; :func:`tiny_mixture` makes such problems.
    n_sweeps, false_alarm, seed
        As for :func:`check_partitions`.
    label_factor : callable, optional
        For a mixture of other classifiers, ``label_factor(scores, label)`` replaces the hinge's φ.
        It gets a row of class scores for each of many classifiers, and returns a factor for each.
    """
    exact = enumerate_posterior(state, data, prior, label_factor)
    n, burn_in = len(data.X), check_count("n_sweeps", n_sweeps, 1000) // 100
    z, eta = np.empty((n_sweeps, n), dtype=np.intp), np.empty((n_sweeps, *state.eta.shape[1:]))
    with serial_blas(), seeded(seed) as rng:
        for number in range(-burn_in, n_sweeps):
            returned = step(state, data, prior, rng)
            state = returned if isinstance(returned, State) else state
            z[number], eta[number] = state.z, state.eta[state.z[0]]
    scores = first_row_score(eta, data), exact.scores
    return compare_visits(z, exact.partitions, exact.probabilities, false_alarm, scores)
