"""M2DPM's updates and its three steps in plain NumPy: the version to read.

:mod:`bayesdict.m2dpm.updates` has the same updates, compiled.
"""

import numpy as np

from bayesdict.core.arrays import Floats, Integers
from bayesdict.isvm import reference as gibbs
from bayesdict.isvm.families import Family
from bayesdict.isvm.model import Data, Prior, class_scores
from bayesdict.m2dpm.model import EPOCHS, REWEIGHTINGS, SMALLEST_OMEGA, Settings, State


def cluster_centre(family: Family, count: int, total: Floats) -> Floats:
    """The best μ_k, given the count and the sum of its rows: :eq:`m2dpm-centre`."""
    return family.centre(count, total)


def classifier_cost(eta: Floats, U: Floats, labels: Integers, settings: Settings) -> float:
    """The terms of J that involve one cluster's classifier: :eq:`m2dpm-classifier-cost`."""
    losses = 0.0
    for scores, label in zip(class_scores(U, eta), labels, strict=True):
        losses += gibbs.hinge_loss(scores, label, settings.margin)
    return float(np.sum(eta**2) / (2 * settings.nu**2) + 2 * settings.c * losses)


def reweighted_classifier(eta: Floats, U: Floats, labels: Integers, settings: Settings) -> Floats:
    """One reweighting step for a cluster with two classes: :eq:`m2dpm-reweight`."""
    y = 2.0 * labels - 1
    margins = np.full(len(U), settings.margin)
    slacks = margins - y * (U @ eta[0])
    omega = np.maximum(settings.c * np.abs(slacks), SMALLEST_OMEGA)
    prior = Prior(settings.family, settings.c, settings.nu, settings.margin)
    return gibbs.cluster_classifier(U, y, margins, omega, prior).mean[None]


def row_duals(duals: Floats, scores: Floats, q: float, label: int, settings: Settings) -> Floats:
    """One row's best dual variables, with the other rows' held fixed: :eq:`m2dpm-dual`."""
    own = np.arange(len(scores)) == label
    G = scores + settings.margin * ~own - q * duals
    caps = 2 * settings.c * settings.nu**2 * own
    # Σ_j a_j rises with θ, in straight pieces that bend where each class reaches its cap.
    breakpoints = np.sort(G + q * caps)[::-1]
    n_free = np.arange(1, len(G) + 1)
    # Each piece, carried on as a line, has a root. The sum is concave, so its own is the largest.
    roots = (np.cumsum(breakpoints) - q * caps.sum()) / n_free
    theta = roots.max()
    return np.minimum(caps, (theta - G) / q)


def newborn(u: Floats, label: int, n_classes: int, settings: Settings) -> tuple[Floats, float]:
    """The best classifier for a cluster of one row, and Q(new): :eq:`m2dpm-newborn`."""
    if n_classes == 2:
        direction = np.array([2.0 * label - 1])
    else:
        direction = np.where(np.arange(n_classes) == label, 1, -1 / (n_classes - 1))
    q = (u @ u) * (direction @ direction)
    C = 2 * settings.c * settings.nu**2
    tau = min(C, settings.margin / q) if q > 0 else 0
    loss = settings.margin - tau * q
    squared_norm = tau**2 * q
    cost = settings.penalty + 2 * settings.c * loss + squared_norm / (2 * settings.nu**2)
    return tau * np.outer(direction, u), cost


def assignment_costs(
    x: Floats, u: Floats, label: int, mu: Floats, eta: Floats, settings: Settings
) -> Floats:
    """Q(k) for each of the K clusters, and last Q(new): :eq:`m2dpm-assignment`."""
    costs = []
    for mu_k, eta_k in zip(mu, eta, strict=True):
        divergence = gibbs.divergence(settings.family, x, mu_k)
        loss = gibbs.hinge_loss(class_scores(u, eta_k), label, settings.margin)
        costs.append(settings.gate_weight * divergence + 2 * settings.c * loss)
    n_classes = max(eta.shape[1], 2)  # Two classes share one row of weights.
    _, new_cost = newborn(u, label, n_classes, settings)
    return np.array([*costs, new_cost])


def update_centres(state: State, data: Data, settings: Settings) -> None:
    """Step 1 of :eq:`m2dpm-round`, in place."""
    for k in range(len(state.mu)):
        rows = data.X[state.z == k]
        state.mu[k] = cluster_centre(settings.family, len(rows), rows.sum(axis=0))


def update_classifiers(state: State, data: Data, settings: Settings) -> None:
    """Step 2 of :eq:`m2dpm-round`, in place."""
    for k, old in enumerate(state.eta):
        rows = np.flatnonzero(state.z == k)
        U = data.U[rows]
        labels = data.labels[rows]
        if data.n_classes == 2:
            eta = old
            for _ in range(REWEIGHTINGS):
                eta = reweighted_classifier(eta, U, labels, settings)
        else:
            eta = _dual_coordinate_descent(state.duals, rows, data, settings)
        if classifier_cost(eta, U, labels, settings) <= classifier_cost(old, U, labels, settings):
            state.eta[k] = eta


def _dual_coordinate_descent(
    duals: Floats, rows: Integers, data: Data, settings: Settings
) -> Floats:
    """Improve these rows' duals in place, one row at a time, and return the η that they make."""
    eta = duals[rows].T @ data.U[rows]
    for _ in range(EPOCHS):
        for i in rows:
            u = data.U[i]
            q = u @ u
            if q == 0:
                continue  # A row of zeros cannot move η.
            best = row_duals(duals[i], eta @ u, q, data.labels[i], settings)
            eta += np.outer(best - duals[i], u)
            duals[i] = best
    return eta


def update_assignments(state: State, data: Data, settings: Settings) -> None:
    """Step 3 of :eq:`m2dpm-round`, in place."""
    for i, (x, u, label) in enumerate(zip(data.X, data.U, data.labels, strict=True)):
        if state.sizes[state.z[i]] == 1 and settings.penalty == np.inf:
            continue  # Its cluster could not be born again.
        # Take the row out of its cluster.
        home = state.z[i]
        state.z[i] = -1
        if state.sizes[home] == 0:
            state.remove(home)
            home = len(state.mu)
        # Find the cheapest cluster. A tie leaves the row at home.
        costs = assignment_costs(x, u, label, state.mu, state.eta, settings)
        best = home if costs[home] <= costs.min() else int(costs.argmin())
        # Put the row there.
        if best == len(state.mu):
            eta, _ = newborn(u, label, data.n_classes, settings)
            state.add(cluster_centre(settings.family, 1, x), eta)
        if best != home:
            state.duals[i] = 0
        state.z[i] = best
