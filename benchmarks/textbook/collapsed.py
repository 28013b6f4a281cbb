"""Conjugate regression. The variance is drawn with the weights integrated out."""

import numpy as np

N, P, SHAPE, RATE, RIDGE = 5, 2, 2.5, 2.0, 1.5
X = np.random.default_rng(0).normal(size=(N, P))
COVARIANCE = np.linalg.inv(X.T @ X + RIDGE * np.eye(P))
ROOT = np.linalg.cholesky(COVARIANCE)


def simulate(rng):
    variance = RATE / rng.gamma(SHAPE)
    beta = rng.normal(0, (variance / RIDGE) ** 0.5, P)
    return {"variance": variance, "beta": beta}, rng.normal(X @ beta, variance**0.5)


def draw_variance(state, y, rng):
    squares = y @ y - y @ X @ COVARIANCE @ X.T @ y
    state["variance"] = (RATE + squares / 2) / rng.gamma(SHAPE + N / 2)


def draw_beta(state, y, rng):
    state["beta"] = COVARIANCE @ X.T @ y + state["variance"] ** 0.5 * ROOT @ rng.normal(size=P)


STEPS = {"variance": draw_variance, "beta": draw_beta}
BUGS = {
    "the weights are drawn first": (
        "variance",
        '"variance": draw_variance, "beta": draw_beta',
        '"beta": draw_beta, "variance": draw_variance',
    ),
    "the uncollapsed shape": ("variance", "N / 2", "(N + P) / 2"),
    "the fit is not subtracted": ("variance", " - y @ X @ COVARIANCE @ X.T @ y", ""),
}
