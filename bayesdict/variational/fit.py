"""One variational fit: rounds of the five steps until the objective stops falling."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.build import steps_of
from bayesdict.core.checks import as_indices, check_count, check_memory, check_not_negative
from bayesdict.core.progress import check_interrupt
from bayesdict.core.threads import serial_blas
from bayesdict.isvm.model import Data, Prior
from bayesdict.isvm.wide import Span
from bayesdict.variational.model import State, objective


class Fit(NamedTuple):
    """The result of :func:`minimise`."""

    state: State  #: Where the descent ended.
    objectives: Floats  #: F after each round.


def minimise(
    data: Data,
    prior: Prior,
    start: ArrayLike,
    backend: str = "cython",
    max_iter: int = 50,
    tol: float = 1e-3,
    *,
    max_clusters: int = 20,
    alpha: float = 1.0,
    variance: float = 1.0,
) -> Fit:
    """Repeat :eq:`variational-round` until F falls by less than ``tol`` for each row.

    ``start`` gives each row's first cluster, out of ``max_clusters``. The data are used as they
    are. ``alpha`` stays fixed, and so does ``variance`` unless the prior covers it.
    """
    steps = steps_of("variational.descent", backend)
    least_decrease = len(data.X) * check_not_negative("tol", tol)
    if prior.alpha is not None:
        raise ValueError("The variational fit keeps α fixed, so prior.alpha must be None.")
    prior.family.check_fits(data.X.shape[1], variance)
    prior.family.check_support(data.X)
    T = check_count("max_clusters", max_clusters, 1)
    max_iter = check_count("max_iter", max_iter, 1)
    z = as_indices("start", start, len(data.X), T)
    objectives: list[float] = []
    with serial_blas():
        # With fewer rows than columns, the weights lie in the span of the rows.
        span = Span(data.U, data.n_scores)
        data = data._with_features(span.rows)
        state = _first_state(z, T, data, alpha, variance)
        for _ in range(max_iter):
            check_interrupt()
            # The last step of the round before, put here so that a fit ends on the classifiers.
            if objectives:
                steps.update_responsibilities(state, data, prior)
            steps.update_sticks(state, data, prior)
            steps.update_means(state, data, prior)
            steps.update_variance(state, data, prior)
            steps.update_classifiers(state, data, prior)
            objectives.append(objective(state, data, prior))
            if len(objectives) > 1 and objectives[-2] - objectives[-1] <= least_decrease:
                break
        state.eta = span.weights(state.eta)
    return Fit(state, np.array(objectives))


def _first_state(z: Integers, T: int, data: Data, alpha: float, variance: float) -> State:
    """Hard responsibilities and m = 0. The first round replaces the other factors."""
    n, d = data.X.shape
    width = data.U.shape[1]
    check_memory(
        8 * T * (2 * n + 2 * d + width * (width + 3 * data.n_scores)),
        f"A fit with {T:,} classifiers on {d:,} columns",
        "Lower max_clusters, or reduce the columns first, with PCA for example.",
    )
    # The sticks favour early clusters, so the largest come first.
    by_size = np.argsort(-np.bincount(z, minlength=T), kind="stable")
    state = State(
        r=(z[:, None] == by_size).astype(float),
        sticks=np.ones((T - 1, 2)),
        factors=np.ones((T, 2, d)),
        eta=np.zeros((T, data.n_scores, width)),
        duals=np.zeros((n, data.n_classes)),
        alpha=alpha,
        variance=variance,
    )
    state.check(data)
    return state
