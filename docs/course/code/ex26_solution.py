"""Exercise 26: M2DPM's choice for one row."""

import numpy as np

from bayesdict.isvm import reference


def newborn(u, label, n_classes, settings):
    if n_classes == 2:
        direction = np.array([2.0 * label - 1])
    else:
        direction = np.full(n_classes, -1 / (n_classes - 1))
        direction[label] = 1
    q = (u @ u) * (direction @ direction)
    tau = min(2 * settings.c * settings.nu**2, settings.margin / q) if q else 0
    eta = tau * np.outer(direction, u)
    loss = 2 * settings.c * (settings.margin - tau * q)
    return eta, settings.penalty + loss + np.sum(eta**2) / (2 * settings.nu**2)


def assignment_costs(x, u, label, mu, eta, settings):
    costs = []
    for centre, weights in zip(mu, eta, strict=True):
        scores = weights @ u if len(weights) > 1 else np.append(0, weights @ u)
        distance = reference.divergence(settings.family, x, centre)
        loss = reference.hinge_loss(scores, label, settings.margin)
        costs.append(settings.gate_weight * distance + 2 * settings.c * loss)
    n_classes = max(eta.shape[1], 2)
    return np.array([*costs, newborn(u, label, n_classes, settings)[1]])
