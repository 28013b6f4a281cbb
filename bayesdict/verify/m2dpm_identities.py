"""What each update of M2DPM must satisfy, in terms of its objective. See jbdc_identities.py."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesdict import m2dpm
from bayesdict.isvm.model import Partition, class_scores
from bayesdict.m2dpm.model import SMALLEST_OMEGA
from bayesdict.verify.cases import M2DPMCase, means_of, positive, signed
from bayesdict.verify.conditional import replaced

Pair = tuple[Any, Any]


def _gain(cost: Callable[[Any], float], best: Any, rivals: list) -> float:
    """How much the best of the rivals improves on ``best``: 0 at a minimum."""
    return max(0.0, *(cost(best) - cost(rival) for rival in rivals))


def _centre(function: Callable, case: M2DPMCase, rng: Generator) -> Pair:
    """No nearby point of the family's range has less divergence."""
    X, family = case[1].X, case[2].family
    centre = function(family, len(X), X.sum(axis=0))
    targets = [family.centre(1, x) for x in X] + [means_of(family.name, X[0].shape, rng)]
    rivals = [0.99 * centre + 0.01 * target for target in targets]
    if family.name == "multinomial" and not np.isclose(centre.sum(), 1):
        return centre.sum(), 1
    return _gain(lambda mu: family.divergence(X, mu).sum(), centre, rivals), 0


def _cost(function: Callable, case: M2DPMCase, rng: Generator) -> Pair:
    state, data, settings = case
    rows, values = state.z == 0, signed(rng, 2, *state.eta.shape[1:])
    got = [function(eta, data.U[rows], data.labels[rows], settings) for eta in values]
    objectives = [m2dpm.objective(replaced(state, "eta", 0, eta), data, settings) for eta in values]
    return np.diff(got), np.diff(objectives)


def _reweighted(function: Callable, case: M2DPMCase, rng: Generator) -> Pair:
    """It is where the gradient of the quadratic bound that touches at the old η vanishes."""
    state, data, settings = case
    signed_rows, c = (2.0 * data.labels - 1)[:, None] * data.U, settings.c
    omega = np.maximum(c * np.abs(settings.margin - signed_rows @ state.eta[0, 0]), SMALLEST_OMEGA)
    eta = function(state.eta[0], data.U, data.labels, settings)[0]
    pull = c * (1 + c * (settings.margin - signed_rows @ eta) / omega) @ signed_rows
    # Scaled down by the largest curvature, which multiplies the rounding in η.
    return (eta / settings.nu**2 - pull) * min(omega.min(), 1), 0 * eta


def _duals(function: Callable, case: M2DPMCase, rng: Generator) -> Pair:
    """They meet the constraints, and no class below its cap has a lower slope than another."""
    _, data, settings = case
    (old, scores), q = signed(rng, 2, data.n_classes), positive(rng)
    own = np.arange(data.n_classes) == data.labels[0]
    duals, caps = (
        function(old, scores, q, data.labels[0], settings),
        2 * settings.c * settings.nu**2 * own,
    )
    slopes = scores + settings.margin * ~own + q * (duals - old)
    lowest_free = slopes[duals < caps - 1e-10].min(initial=np.inf)
    return [duals.sum(), max(np.max(duals - caps), 0), max(slopes.max() - lowest_free, 0)], [
        0,
        0,
        0,
    ]


def _alone(eta: np.ndarray, case: M2DPMCase) -> float:
    """What the first row costs in a cluster of its own."""
    _, data, settings = case
    scores, label = class_scores(data.U[0], eta), data.labels[0]
    loss = np.max(scores + settings.margin * (np.arange(len(scores)) != label)) - scores[label]
    return settings.penalty + 2 * settings.c * loss + np.sum(eta**2) / (2 * settings.nu**2)


def _newborn(function: Callable, case: M2DPMCase, rng: Generator) -> Pair:
    _, data, settings = case
    eta, cost = function(data.U[0], data.labels[0], data.n_classes, settings)
    rivals = [0.99 * eta, 1.01 * eta, eta + 1e-3 * signed(rng, *eta.shape)]
    return [cost, _gain(lambda each: _alone(each, case), eta, rivals)], [_alone(eta, case), 0]


def _assignment_costs(function: Callable, case: M2DPMCase, rng: Generator) -> Pair:
    state, data, settings = case
    x, u, label = data.X[0], data.U[0], data.labels[0]
    options: list[Partition] = [replaced(state, "z", 0, k) for k in range(len(state.mu))]
    born = state.copy()
    eta = m2dpm.reference.newborn(u, label, data.n_classes, settings)[0]
    born.z[0] = born.add(settings.family.centre(1, x), eta)
    objectives = [m2dpm.objective(each, data, settings) for each in (*options, born)]
    return np.diff(function(x, u, label, state.mu, state.eta, settings)), np.diff(objectives)


IDENTITIES: dict[str, Callable] = {
    "cluster_centre": _centre,
    "classifier_cost": _cost,
    "reweighted_classifier": _reweighted,
    "row_duals": _duals,
    "newborn": _newborn,
    "assignment_costs": _assignment_costs,
}
