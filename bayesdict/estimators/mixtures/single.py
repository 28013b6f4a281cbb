"""The mixtures' limit as α → 0: one cluster, and so one linear classifier."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize

from bayesdict.core.arrays import Flags, Floats
from bayesdict.core.progress import check_interrupt
from bayesdict.isvm.model import Data

TEMPERATURE = 0.5  # τ, which rounds off the hinge's corner.
MAX_ITER = 25


class SingleCluster:
    """Finds the weights that minimise :eq:`isvm-single`, on the principal axes of these rows.

    ``hinge`` holds c and ℓ. With None the loss is the logit's, which has c = ½, ℓ = 0 and τ = 1.
    """

    def __init__(self, data: Data, hinge: tuple[float, float] | None) -> None:
        self.c, margin = hinge or (0.5, 0.0)
        self.tau = TEMPERATURE if hinge else 1.0
        self.axes = _principal_axes(data.U)
        self.rows = data.U @ self.axes
        # Classes come first and rows last, since NumPy is slow to reduce along a short last axis.
        self.own = np.arange(data.n_classes)[:, None, None] == data.labels
        self.margins = margin * ~self.own

    def fit(self, nus: Floats | list[float], training: Sequence[Flags]) -> Floats:
        """For each ν with its training rows, a weight vector for each class: :eq:`isvm-single`."""
        precisions = np.power(nus, -2.0)[:, None]
        loss_weights = 2 * self.c * np.array(training)
        # L-BFGS works on weights times the roots of their likely curvatures, which are alike.
        scales = (precisions + loss_weights @ self.rows**2 / (20 * self.tau)) ** -0.5
        shape = len(self.own), *scales.shape

        def cost_and_gradient(scaled: Floats) -> tuple[float, Floats]:
            check_interrupt()
            eta = scales * scaled.reshape(shape)
            scores = eta @ self.rows.T
            raised = (scores + self.margins) / self.tau
            top = raised.max(axis=0)
            shares = np.exp(raised - top)
            totals = shares.sum(axis=0)
            losses = self.tau * (top + np.log(totals)) - np.sum(scores * self.own, axis=0)
            cost = np.sum(precisions * eta**2) / 2 + np.vdot(loss_weights, losses)
            errors = loss_weights * (shares / totals - self.own)
            gradient = precisions * eta + errors @ self.rows
            return cost, (scales * gradient).ravel()

        options = {"maxiter": MAX_ITER, "maxcor": 5, "ftol": 1e-4}
        start = np.zeros(np.prod(shape))
        found = minimize(cost_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
        eta = scales * found.x.reshape(shape)
        return eta.swapaxes(0, 1) @ self.axes.T


def _principal_axes(U: Floats) -> Floats:
    """Orthonormal columns that span the rows, from the smaller of their two Gram matrices."""
    n, width = U.shape
    if width <= n:
        return eigh(U.T @ U)[1]
    squares, mixes = eigh(U @ U.T)
    kept = squares > 1e-12 * squares.max()
    return U.T @ (mixes[:, kept] / np.sqrt(squares[kept]))
