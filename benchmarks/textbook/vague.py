"""Group means under the vague priors of BUGS, whose draws overflow. They are simulated tamely."""

import numpy as np

GROUPS, ROWS, EPSILON = 3, 4, 1e-3


def simulate(rng):
    noise, spread = rng.gamma(3, 1 / 2), rng.gamma(4, 1 / 3)
    means = rng.normal(0, spread**-0.5, GROUPS)
    state = {"means": means, "noise": noise, "spread": spread}
    return state, rng.normal(means[:, None], noise**-0.5, (GROUPS, ROWS))


def log_prior_ratio(state):
    noise, spread = state["noise"], state["spread"]
    tame = 2 * np.log(noise) - 2 * noise + 3 * np.log(spread) - 3 * spread
    return tame - (EPSILON - 1) * np.log(noise * spread) + EPSILON * (noise + spread)


def draw_means(state, y, rng):
    precision = state["spread"] + ROWS * state["noise"]
    state["means"] = rng.normal(state["noise"] * y.sum(axis=1) / precision, precision**-0.5)


def draw_noise(state, y, rng):
    squares = np.sum((y - state["means"][:, None]) ** 2)
    state["noise"] = rng.gamma(EPSILON + y.size / 2) / (EPSILON + squares / 2)


def draw_spread(state, y, rng):
    state["spread"] = rng.gamma(EPSILON + GROUPS / 2) / (EPSILON + np.sum(state["means"] ** 2) / 2)


STEPS = {"means": draw_means, "noise": draw_noise, "spread": draw_spread}
BUGS = {
    "the prior's precision is left out": ("means", 'state["spread"] + ROWS', "ROWS"),
    "rows for cells": ("noise", "y.size / 2", "ROWS / 2"),
    "a missing ½": ("spread", "GROUPS / 2", "GROUPS"),
}
