"""The variational updates and their five steps in plain NumPy: the version to read.

:mod:`bayesdict.variational.updates` has the same updates, compiled.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, softmax, xlogy

from bayesdict.core.arrays import Floats
from bayesdict.core.distributions import Beta
from bayesdict.isvm import reference as gibbs
from bayesdict.isvm.families import Family
from bayesdict.isvm.model import Data, Prior, class_scores
from bayesdict.m2dpm import Settings
from bayesdict.m2dpm import reference as m2dpm
from bayesdict.variational.expectations import Factor, expected_log_likelihoods
from bayesdict.variational.model import (
    MOST_MOVES,
    SADDLE_STEPS,
    SHORTFALL_TOLERANCE,
    State,
    proximal_weight,
)


def stick_factors(counts: Floats, alpha: float) -> Beta:
    """The best q(v_k) for all but the last cluster: :eq:`variational-sticks`."""
    later = np.array([counts[k + 1 :].sum() for k in range(len(counts) - 1)])
    return Beta(1 + counts[:-1], alpha + later)


def expected_log_weights(sticks: Floats) -> Floats:
    """The mean of ln π_k for each cluster: :eq:`variational-weights`."""
    log_taken, log_left = digamma(sticks.T) - digamma(sticks.sum(axis=1))
    return np.append(log_taken, 0) + np.append(0, log_left.cumsum())


def mean_factor(family: Family, r: Floats, X: Floats, variance: float) -> Factor:
    """The best q(μ_k), given each row's responsibility for k: :eq:`variational-mu`."""
    return family.posterior(r.sum(), r @ X, variance)


def expected_log_likelihood(family: Family, x: Floats, factor: Floats, variance: float) -> float:
    """The mean of ln p(x | μ) under one cluster's q(μ): :eq:`variational-likelihood`."""
    return expected_log_likelihoods(family, x[None], factor, variance).item()


def variance_estimate(r: Floats, X: Floats, factors: Floats, prior: Prior) -> float:
    """The best σ² for the Gaussian family: :eq:`variational-variance`."""
    shape, rate = prior.learned("variance")
    means = factors[:, 0]
    precisions = factors[:, 1]
    squares = np.sum((X[:, None] - means) ** 2 + 1 / precisions, axis=2)
    return float((rate + np.sum(r * squares) / 2) / (shape + X.size / 2 + 1))


def averaged_scores(r: Floats, u: Floats, eta: Floats) -> Floats:
    """The mean under q of one row's score for each class: :eq:`variational-scores`."""
    return r @ np.array([class_scores(u, eta_k) for eta_k in eta])


def classifier_step(eta: Floats, r: Floats, U: Floats, duals: Floats, kappa: float) -> Floats:
    """One cluster's m_k after a step against these duals: :eq:`variational-classifier`."""
    n_scores, width = eta.shape
    weighted_sum = (r * duals.T[-n_scores:]) @ U  # Of two classes, class 0 has no weights.
    M = (r * U.T) @ U
    hessian = np.eye(width) + M / kappa
    return eta + np.linalg.solve(hessian, (weighted_sum - eta).T).T


def responsibilities(log_gates: Floats, scores: Floats, label: int, prior: Prior) -> Floats:
    """One row's best r, given each cluster's g_k and scores: :eq:`variational-r`."""
    own = np.arange(scores.shape[1]) == label
    shortfalls = scores + prior.margin * ~own - scores[:, [label]]
    w = 2.0 * prior.c * own
    recent_moves = np.zeros(len(w))
    for move in range(MOST_MOVES):
        log_r = log_gates - shortfalls @ w
        means = softmax(log_r) @ shortfalls
        up = means.argmax()
        down = np.where(w > 0, means, np.inf).argmin()
        if means[up] - means[down] <= SHORTFALL_TOLERANCE:
            break
        # Pairs can zigzag, so every fourth move follows the sum of the two before it.
        if move % 4 == 3 and means @ recent_moves > 0:
            direction = recent_moves / recent_moves.max()
        else:
            direction = np.zeros(len(w))
            direction[up] = 1
            direction[down] = -1
        falling = direction < 0
        limit = np.min(w[falling] / -direction[falling])  # No multiplier may go below 0.
        change = direction * _best_move(log_r, shortfalls @ direction, limit)
        w = np.maximum(w + change, 0)
        recent_moves = recent_moves + change if move % 4 == 2 else change
    return softmax(log_gates - shortfalls @ w)


def _best_move(log_r: Floats, delta: Floats, limit: float) -> float:
    """How far to move the multipliers in one direction: :eq:`variational-move`."""

    def slope(t: float) -> float:
        return softmax(log_r - t * delta) @ delta

    if slope(limit) >= 0:
        return limit
    if slope(0) <= 0:
        return 0
    return brentq(slope, 0, limit, xtol=1e-15, disp=False)


def update_sticks(state: State, data: Data, prior: Prior) -> None:
    """Step 1 of :eq:`variational-round`, in place."""
    law = stick_factors(state.r.sum(axis=0), state.alpha)
    state.sticks[:, 0] = law.a
    state.sticks[:, 1] = law.b


def update_means(state: State, data: Data, prior: Prior) -> None:
    """Step 2 of :eq:`variational-round`, in place."""
    for r, factor in zip(state.r.T, state.factors, strict=True):
        law = mean_factor(prior.family, r, data.X, state.variance)
        factor[: len(law)] = law


def update_variance(state: State, data: Data, prior: Prior) -> None:
    """Step 3 of :eq:`variational-round`, in place."""
    if prior.variance:
        state.variance = variance_estimate(state.r, data.X, state.factors, prior)


def update_classifiers(state: State, data: Data, prior: Prior) -> None:
    """Step 4 of :eq:`variational-round`, in place."""
    settings = Settings(prior.family, prior.c, prior.nu, prior.margin)
    kappa = proximal_weight(prior)
    trial = state.eta.copy()
    lowest = np.inf
    for _ in range(SADDLE_STEPS):
        # Move every row's duals, and add up the trial's cost on the way.
        old = state.duals.copy()
        cost = np.sum(trial**2) / (2 * prior.nu**2)
        for i, (r, u, label) in enumerate(zip(state.r, data.U, data.labels, strict=True)):
            scores = averaged_scores(r, u, trial)
            cost += 2 * prior.c * gibbs.hinge_loss(scores, label, prior.margin)
            state.duals[i] = m2dpm.row_duals(old[i], scores, kappa, label, settings)
        if cost < lowest:  # A step can raise the cost, so the best trial is kept.
            state.eta[:] = trial
            lowest = cost
        # Move every cluster's weights.
        extrapolated = 2 * state.duals - old
        for k, r in enumerate(state.r.T):
            trial[k] = classifier_step(trial[k], r, data.U, extrapolated, kappa)


def update_responsibilities(state: State, data: Data, prior: Prior) -> None:
    """Step 5 of :eq:`variational-round`, in place."""
    for i, (x, u, label) in enumerate(zip(data.X, data.U, data.labels, strict=True)):
        log_gates = expected_log_weights(state.sticks)
        for k, factor in enumerate(state.factors):
            log_gates[k] += expected_log_likelihood(prior.family, x, factor, state.variance)
        scores = np.array([class_scores(u, eta) for eta in state.eta])
        r = responsibilities(log_gates, scores, label, prior)
        old_cost = _row_cost(state.r[i], log_gates, scores, label, prior)
        new_cost = _row_cost(r, log_gates, scores, label, prior)
        if new_cost <= old_cost:
            state.r[i] = r


def _row_cost(r: Floats, log_gates: Floats, scores: Floats, label: int, prior: Prior) -> float:
    """The terms of F that involve one row's r: :eq:`variational-row`."""
    loss = gibbs.hinge_loss(r @ scores, label, prior.margin)
    return xlogy(r, r).sum() - r @ log_gates + 2 * prior.c * loss
