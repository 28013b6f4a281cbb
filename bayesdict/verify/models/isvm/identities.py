"""What each function of the infinite SVM must satisfy."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.integrate import quad

from bayesdict import isvm
from bayesdict.core.distributions import MultivariateNormal, Normal
from bayesdict.isvm import reference
from bayesdict.isvm.model import NEWTON_TOLERANCE, class_scores, hinge_losses
from bayesdict.verify.conditional import log_ratios
from bayesdict.verify.models import Pair, positive, signed
from bayesdict.verify.models.isvm import collapsed
from bayesdict.verify.models.isvm.cases import ISVMCase, means_of
from bayesdict.verify.states import replaced, varying


def _scores(case: ISVMCase) -> np.ndarray:
    state, data, _ = case
    return np.array([class_scores(u, state.eta[k]) for u, k in zip(data.U, state.z, strict=True)])


def _binary_problems(case: ISVMCase, j: int) -> np.ndarray:
    pairs = zip(_scores(case), case[1].labels, strict=True)
    return np.transpose([reference.binary_problem(j, *row, case[2].margin) for row in pairs])


def _divergence(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    """It is the log-likelihood lost by centring on μ and not on x itself."""
    family, mu = case[2].family, case[0].mu[0]
    x = means_of(family.name, mu.shape, rng) * (1 if family.name == "bernoulli" else 3)
    best, actual = family.energy(x[None], np.array([family.centre(1, x), mu]))[0]
    return function(family, x, mu), actual - best


def _mean(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    state, data, prior = case
    rows, omega = data.X[state.z == 0], positive(rng, len(data.X))
    return log_ratios(
        function(prior.family, len(rows), rows.sum(axis=0), state.variance),
        varying(isvm.augmented_log_joint, (*case, omega), "mu", 0),
        list(means_of(prior.family.name, (3, rows.shape[1]), rng)),
    )


def _predictive(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    """p(x | rows) = p(x | μ) p(μ | rows) / p(μ | rows, x), at any μ."""
    state, data, prior = case
    family, variance, mu = prior.family, state.variance, state.mu[0]
    count = int(rng.integers(len(data.X)))
    x, total = data.X[count], data.X[:count].sum(axis=0)
    expected = (
        family.log_likelihood(x[None], mu[None], variance).item()
        + family.posterior(count, total, variance).logpdf(mu)
        - family.posterior(count + 1, total + x, variance).logpdf(mu)
    )
    return function(family, x, count, total, variance), expected


def _hinge(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    state, data, prior = case
    got = function(_scores(case)[0], data.labels[0], prior.margin)
    return got, hinge_losses(state, data, prior.margin)[0]


def _binary_problem(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    """As class j's score moves, the binary hinge changes as the whole hinge does."""
    scores, label, margin = _scores(case)[0], case[1].labels[0], case[2].margin
    j, own = rng.integers(len(scores)), np.arange(len(scores)) == label
    sign, its_margin = function(j, scores.copy(), label, margin)
    got, expected, reach = [], [], np.abs(scores).max() + 2 * margin
    for score in np.linspace(-reach, reach, 9):
        scores[j] = score
        got.append(max(0, its_margin - sign * score))
        expected.append(np.max(scores + margin * ~own) - scores[label])
    return np.diff(got), np.diff(expected)


def _augmentation(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    j, others = case[1].n_classes - 1, positive(rng, len(case[1].X) - 1)
    signs, margins = _binary_problems(case, j)
    return log_ratios(
        function(margins[0] - signs[0] * _scores(case)[0, j], case[2]),
        lambda omega: isvm.augmented_log_joint(*case, np.append(omega, others), j),
        positive(rng, 3),
    )


def _classifier(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    state, data, prior = case
    row, omega, own = int(rng.integers(data.n_scores)), positive(rng, len(data.X)), state.z == 0
    j = row + data.n_classes - data.n_scores
    signs, margins = _binary_problems(case, j)
    joint = varying(isvm.augmented_log_joint, (*case, omega, j), "eta", (0, row))
    law = function(data.U[own], signs[own], margins[own], omega[own], prior)
    return log_ratios(law, joint, signed(rng, 3, data.U.shape[1]))


def _from_members(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    """It is linear in its normals, so its values at 0 and at each axis give its distribution."""

    def law(U: np.ndarray, *others: Any) -> MultivariateNormal:
        axes = np.eye(1 + sum(U.shape))[:, 1:]
        mean, *moved = (function(U, *others, normals) for normals in axes)
        steps = np.array(moved) - mean
        return MultivariateNormal(mean, np.linalg.inv(steps.T @ steps))

    return _classifier(law, case, rng)


def _variance(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    state, data, prior = case
    law = function(data.X - state.mu[state.z], prior)
    return log_ratios(law, varying(isvm.log_joint, case, "variance"), positive(rng, 3))


def _with_auxiliary(case: ISVMCase, alpha: float, t: float) -> float:
    """The target with Γ(α)/Γ(α + n) written as an integral over t, and the integrand kept."""
    n = len(case[1].X)
    log_integral = np.log(quad(lambda x: 1, 0, 1, weight="alg", wvar=(alpha, n - 1))[0])
    log_integrand = alpha * np.log(t) + (n - 1) * np.log1p(-t)
    return varying(isvm.log_joint, case, "alpha")(alpha) + log_integrand - log_integral


def _auxiliary(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    alpha, values = case[0].alpha, positive(rng, 3) / 4
    law = function(alpha, len(case[1].X))
    return log_ratios(law, lambda t: _with_auxiliary(case, alpha, t), values)


def _concentration(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    t = positive(rng) / 4
    law = function(t, len(case[0].mu), len(case[1].X), case[2])
    return log_ratios(law, lambda alpha: _with_auxiliary(case, alpha, t), positive(rng, 3))


def _log_score_density(t: float, q: float, prior: isvm.Prior) -> float:
    """The prior of y η·u, times the label's factor."""
    variance, loss = prior.nu**2 * q, max(0, prior.margin - t)
    return -(np.log(2 * np.pi * variance) + t**2 / variance) / 2 - 2 * prior.c * loss


def _log_g(q: float, prior: isvm.Prior) -> float:
    reach, peak = 12 * prior.nu * np.sqrt(q), min(2 * prior.c * prior.nu**2 * q, prior.margin)
    pieces = (
        quad(lambda t: np.exp(_log_score_density(t, q, prior)), *ends, epsabs=0, epsrel=1e-11)[0]
        for ends in pairwise([peak - reach, peak, prior.margin, prior.margin + reach])
    )
    return np.log(sum(pieces))


def _new_weight(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    q = positive(rng)
    return function(q, case[2]), _log_g(q, case[2])


def _newborn_score(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    prior, q = case[2], positive(rng)
    values = prior.margin + np.array([-2, -0.5, 0.5, 2])
    return log_ratios(function(q, prior), lambda t: _log_score_density(t, q, prior), list(values))


def _newborn_classifier(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    """It has the given scores, and at right angles to u it is still the prior draw."""
    e, u = case[0].eta[0], case[1].U[0]
    scores, across = signed(rng, len(e)), np.eye(len(u)) - np.outer(u, u) / (u @ u)
    eta = function(scores, u, e)
    return np.append(eta @ u, eta @ across), np.append(scores, e @ across)


def _assignment(
    function: Callable, case: ISVMCase, rng: Generator, is_collapsed: bool = False
) -> Pair:
    """The target at a new cluster is its weight, times the density of the parameters it draws."""
    state, data, prior = case[0].copy(), case[1], case[2]
    x, u, label = data.X[-1], data.U[-1], data.labels[-1]
    home, state.z[-1] = state.z[-1], -1
    if state.sizes[home] == 0:
        state.remove(home)
    mu, eta = means_of(prior.family.name, x.shape, rng), signed(rng, *state.eta.shape[1:])
    offers = None if data.n_classes == 2 else np.array([eta @ u, signed(rng, len(eta))])
    gates = collapsed.totals_of(state, data) if is_collapsed else state.mu
    clusters = state.sizes, gates, state.eta, state.alpha, state.variance
    K = len(state.mu)
    weights = np.array(function(x, u, label, *clusters, prior, offers).log_weights[: K + 1])
    if not is_collapsed:
        weights[K] += prior.family.posterior(1, x, state.variance).logpdf(mu)
    weights[K] += Normal(0, prior.nu**-2).logpdf(eta)
    if offers is None:
        loss = max(0, prior.margin - (2 * label - 1) * eta[0] @ u)
        weights[K] += -2 * prior.c * loss - _log_g(u @ u, prior)
    else:
        weights[K] += np.log(len(offers))
    joint = collapsed.collapsed_joint if is_collapsed else isvm.log_joint
    joints = [joint(replaced(state, "z", -1, k), data, prior) for k in range(K)]
    state.z[-1] = state.add(mu, eta)
    return np.diff(weights), np.diff([*joints, joint(state, data, prior)])


def _smoothed_cost(points: np.ndarray, data: isvm.Data, prior: isvm.Prior) -> np.ndarray:
    """F, as the split-merge page defines it, at each flattened η. They may be complex."""
    tau, own = len(data.U) ** -0.25, np.eye(data.n_classes)[data.labels]
    scores = data.U @ points.reshape(*points.shape[:-1], data.n_scores, -1).mT
    scores = scores * [0, 1] if data.n_classes == 2 else scores
    raised = (scores + prior.margin * (1 - own)) / tau
    top = raised.real.max(axis=-1, keepdims=True)
    maxima = tau * (top + np.log(np.exp(raised - top).sum(axis=-1, keepdims=True)))
    losses = np.sum(own * (maxima - scores), axis=(-2, -1))
    return np.sum(points**2, axis=-1) / (2 * prior.nu**2) + 2 * prior.c * losses


def _proposal(function: Callable, case: ISVMCase, rng: Generator) -> Pair:
    """Its precision is the Hessian of F at its mean, where Newton's method has little to gain."""
    _, data, prior = case
    mean, precision = function(data.U, data.labels, data.n_classes, prior)
    axes, step = np.eye(len(mean)), 3e-6

    def gradient(eta: np.ndarray) -> np.ndarray:
        # An imaginary step subtracts nothing, so this derivative is exact to rounding.
        return _smoothed_cost(eta[..., None, :] + 1e-30j * axes, data, prior).imag / 1e-30

    hessian = (gradient(mean + step * axes) - gradient(mean - step * axes)) / (2 * step)
    gain, scale = gradient(mean) @ np.linalg.solve(hessian, gradient(mean)), np.abs(hessian).max()
    got = np.append(precision / scale, np.maximum(gain, NEWTON_TOLERANCE))
    return got, np.append(hessian / scale, NEWTON_TOLERANCE)


IDENTITIES: dict[str, Callable] = {
    "divergence": _divergence,
    "cluster_mean": _mean,
    "log_predictive": _predictive,
    "hinge_loss": _hinge,
    "binary_problem": _binary_problem,
    "augmentation": _augmentation,
    "cluster_classifier": _classifier,
    "classifier_from_members": _from_members,
    "gate_variance": _variance,
    "concentration_auxiliary": _auxiliary,
    "concentration": _concentration,
    "new_cluster_weight": _new_weight,
    "newborn_score": _newborn_score,
    "newborn_classifier": _newborn_classifier,
    "assignment": _assignment,
    "collapsed_assignment": partial(_assignment, is_collapsed=True),
    "classifier_proposal": _proposal,
    **collapsed.IDENTITIES,
}
