"""The mistakes that are planted in the infinite SVM's reference code."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import log_expit

from bayesdict.core.distributions import Normal
from bayesdict.isvm import Data, Prior, State, reference
from bayesdict.verify.planting import calls, gives, takes


def _stale_omega(right: Callable, state: Any, data: Data, prior: Prior, rng: Generator) -> None:
    y, omega = 2.0 * data.labels - 1, getattr(state, "omega", np.ones(len(data.U)))
    margins = np.full(len(y), prior.margin)
    for k, eta in enumerate(state.eta):
        own = state.z == k
        law = reference.cluster_classifier(data.U[own], y[own], margins[own], omega[own], prior)
        eta[0] = law.draw(rng)
    slacks = margins - y * np.sum(data.U * state.eta[state.z, 0], axis=1)
    state.omega = np.array([reference.augmentation(each, prior).draw(rng) for each in slacks])


def _keep_emptied(right: Any, state: State, data: Data, prior: Prior, i: int, *rest: Any) -> None:
    old = state.z[i]
    if state.sizes[old] == 1:
        state.z = np.append(state.z, old)  # A phantom row holds the cluster open.
    right(state, data, prior, i, *rest)
    state.z = state.z[: len(data.X)]
    if state.sizes[old] == 0:
        state.remove(old)


def _forget_lone(
    right: Callable, state: State, data: Data, prior: Prior, i: int, rng: Any, *rest: Any
) -> None:
    if state.sizes[state.z[i]] == 1:
        state.eta[state.z[i]] = prior.nu * rng.standard_normal(state.eta.shape[1:])
    right(state, data, prior, i, rng, *rest)


BUGS: dict[Any, dict[str, Callable]] = {
    "cluster_mean": {
        "the cluster's mean in place of its sum": takes(total=lambda total, count: total / count)
    },
    "log_marginal": {
        "the block counts as one row": takes(
            count=lambda: 1, total=lambda total, count: total / count
        )
    },
    "hinge_loss": {
        "the margin is added to the true class too": gives(
            lambda scores, label, margin: float(np.max(scores) + margin - scores[label])
        )
    },
    "binary_problem": {
        "another class's rows keep the margin ℓ": gives(
            lambda result, j, label, margin: result if label == j else (-1.0, margin)
        )
    },
    "augmentation": {
        "c max(0, ζ) in place of c|ζ|, in ω's conditional": takes(slack=lambda slack: max(slack, 0))
    },
    "cluster_classifier": {
        "ν is taken for the variance": takes(prior=lambda prior: replace(prior, nu=prior.nu**0.5))
    },
    "classifier_from_members": {
        "the imagined measurement has no noise": takes(
            normals=lambda normals, U: np.append(normals[: U.shape[1]], np.zeros(len(U)))
        )
    },
    "gate_variance": {
        "a missing ½ in the rate": takes(residuals=lambda residuals: 2**0.5 * residuals)
    },
    "concentration": {
        "the odds of the two Gammas are upside down": gives(log_odds=lambda log_odds: -log_odds)
    },
    "new_cluster_weight": {
        "only the piece beyond the margin is integrated": gives(
            lambda result, q, prior: (
                result + (log_expit(reference.newborn_score(q, prior).log_odds) if q else 0)
            )
        )
    },
    "assignment": {
        "the new cluster's weight lacks p(x)": calls("log_predictive", lambda *_: 0),
        "the restaurant's weights are normalised for old clusters only": takes(
            sizes=lambda sizes, alpha: sizes / (sizes.sum() + alpha)
        ),
        "the likelihood keeps its base measure at σ² = 1, and so does not integrate to 1": takes(
            sizes=lambda sizes, x, variance: sizes * variance ** (len(x) / 2)
        ),
    },
    "collapsed_assignment": {
        "the row still counts in the clusters' sums": takes(
            sizes=lambda sizes: sizes + 1, totals=lambda totals, x: totals + x
        )
    },
    "collapsed_variance": {
        "the clusters' averages say nothing of σ²": takes(
            totals=lambda sizes, prior: np.outer(sizes, prior.family.A)
        )
    },
    "allocation": {
        "the deal ignores the halves' sizes": gives(
            log_odds=lambda log_odds, sizes: log_odds - np.log(sizes[1] / sizes[0])
        )
    },
    "gate_ratio": {"the new cluster's α is left out": takes(alpha=lambda: 1.0)},
    "label_ratio": {
        "the candidates' factors are summed, and not averaged": gives(
            lambda result, losses: result + np.log(len(losses))
        )
    },
    "block_weight": {
        "the classifier's prior is left out of the block": gives(
            lambda result, eta, prior: result - Normal(0, prior.nu**-2).logpdf(eta)
        )
    },
    "informed_ratio": {
        "the union's weight multiplies the ratio": takes(
            log_weights=lambda log_weights: log_weights * [1, 1, -1]
        )
    },
    "classifier_proposal": {
        "the proposal weighs the smoothed hinge by c, not 2c": takes(
            prior=lambda prior: replace(prior, c=prior.c / 2)
        ),
        "the proposal's Hessian loses its cross terms": gives(
            precision=lambda precision: np.diag(precision.diagonal())
        ),
    },
    ("three rows sweep", "_draw_classifiers"): {
        "a stale ω: the printed order μ, η, ω, z": _stale_omega
    },
    ("gaussian sweep", "_reassign"): {
        "a newborn's η comes from its prior": calls("newborn_classifier", gives(lambda e: e)),
        "an emptied cluster is kept as an option": _keep_emptied,
    },
    ("three classes sweep", "_reassign"): {
        "a lone row's old scores are not among its offers": _forget_lone
    },
    ("collapsed sweep", "_slice_variance"): {
        "the step on ln σ² lacks its Jacobian": calls(
            "collapsed_variance", gives(lambda result, variance: result - np.log(variance))
        )
    },
    ("split-merge", "_deal"): {
        "the chance of the deal is left out of the ratio": calls(
            "gate_ratio", takes(log_q=lambda: 0)
        )
    },
    ("split-merge", "_split_or_merge"): {
        "a split takes its first candidate, and not one that suits the labels": calls(
            "Categorical", lambda right, log_weights: right(log_weights[:1])
        )
    },
}
