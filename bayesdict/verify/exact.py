"""The exact posterior of a tiny infinite SVM, by listing every partition of its rows.

It uses the model's densities and numerical integration, and none of the conditionals.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, logsumexp, ndtri, softmax
from scipy.stats.qmc import Sobol

from bayesdict.core.arrays import Floats, Integers
from bayesdict.isvm.families import Bernoulli, Family, Gaussian, Multinomial
from bayesdict.isvm.model import Data, Prior, State

MOST_ROWS = 7
# Positive unknowns are integrated over their logarithm, by the trapezoid rule.
LOG_GRID, STEP = np.linspace(-30, 30, 1201, retstep=True)
# From a row's class scores under many classifiers, and its label, to its φ under each.
LabelFactor = Callable[[Floats, int], Floats]


class Exact(NamedTuple):
    """The answers that a sampler must reproduce."""

    partitions: Integers  #: Every partition, with clusters numbered by first appearance.
    probabilities: Floats  #: The posterior probability of each.
    score: float  #: T, the posterior mean of the first row's score under its own cluster.


def partitions_of(n_rows: int) -> Iterator[tuple[int, ...]]:
    """Every way to cluster the rows, with clusters numbered by first appearance."""
    if n_rows == 0:
        yield ()
        return
    for earlier in partitions_of(n_rows - 1):
        for k in range(max(earlier, default=-1) + 2):
            yield (*earlier, k)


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
    if n > MOST_ROWS or data.X.shape[1] != 1 + isinstance(prior.family, Multinomial):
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
    def block(rows: tuple[int, ...]) -> tuple[Floats, float]:
        phi = factors[list(rows)].prod(axis=0)
        log_gate = logsumexp(gates[:, list(rows)].sum(axis=1) + log_mu_weights, axis=1)
        return gammaln(len(rows)) + log_gate + np.log(phi.mean()), phi @ scores / phi.sum()

    partitions, log_weights, means = np.array(list(partitions_of(n))), [], []
    for z in partitions:
        blocks = [block(tuple(np.flatnonzero(z == k))) for k in range(z.max() + 1)]
        seating = len(blocks) * np.log(alphas) + gammaln(alphas) - gammaln(alphas + n)
        log_weights.append(
            logsumexp(seating + log_alpha_weights)
            + logsumexp(sum(weight for weight, _ in blocks) + log_variance_weights)
        )
        means.append(blocks[0][1])
    probabilities = softmax(log_weights)
    return Exact(partitions, probabilities, float(probabilities @ means))


def _quadrature(law: object, fixed: float) -> tuple[Floats, Floats]:
    if law is None:
        return np.array([fixed]), np.zeros(1)
    points = np.exp(np.linspace(-5, 6, 89))
    return points, np.log(points) + [law.logpdf(point) for point in points]  # type: ignore[attr-defined]


def _mean_quadrature(family: Family) -> tuple[Floats, Floats]:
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
    uniform = Sobol(shape[0] * shape[1], seed=0).random_base2(18)
    eta = prior.nu * ndtri(uniform.clip(1e-12)).reshape(-1, *shape)
    factors = []
    for u, label in zip(data.U, data.labels, strict=True):
        scores = eta @ u if data.n_classes > 2 else (eta @ u) * [0, 1]
        factors.append(label_factor(scores, label))
    return np.array(factors), first_row_score(eta, data)
