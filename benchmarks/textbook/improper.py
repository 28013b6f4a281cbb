"""A normal sample under Jeffreys's prior, 1/σ², which has no draws. A tame one stands in."""

import numpy as np

N = 6


def simulate(rng):
    state = {"mu": rng.normal(0, 2), "variance": 3 / rng.gamma(2.5)}
    return state, rng.normal(state["mu"], state["variance"] ** 0.5, N)


def log_prior_ratio(state):
    return -(state["mu"] ** 2) / 8 - 2.5 * np.log(state["variance"]) - 3 / state["variance"]


def draw_mu(state, y, rng):
    state["mu"] = rng.normal(y.mean(), (state["variance"] / N) ** 0.5)


def draw_variance(state, y, rng):
    state["variance"] = np.sum((y - state["mu"]) ** 2) / rng.chisquare(N)


STEPS = {"mu": draw_mu, "variance": draw_variance}
BUGS = {
    "a row's deviation for the mean's": ("mu", '"] / N)', '"])'),
    "n − 1 for n": ("variance", "chisquare(N)", "chisquare(N - 1)"),
    "the sample's mean for mu": ("variance", 'y - state["mu"]', "y - y.mean()"),
}
