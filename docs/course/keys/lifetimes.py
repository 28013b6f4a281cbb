"""Lifetimes under two treatments, of which some outlast the study.

    rate ~ Gamma(3, 4),    ratio ~ Gamma(2, 2).

Of six patients, 0 to 2 have exponential lifetimes with that rate, and 3 to 5 with rate * ratio.
The study ends at time 2, and data[i] is the lesser of the lifetime and 2. The state is a dict of
``rate`` and ``ratio``.
"""

import numpy as np
from numpy.random import Generator

TREATED = np.arange(6) >= 3


def simulate(rng: Generator) -> tuple[dict, np.ndarray]:
    rate, ratio = rng.gamma(3, 1 / 4), rng.gamma(2, 1 / 2)
    lifetimes = rng.exponential(1 / (rate * ratio**TREATED))
    return {"rate": rate, "ratio": ratio}, np.minimum(lifetimes, 2)


def log_joint(state: dict, data: np.ndarray) -> dict:
    hazards = state["rate"] * state["ratio"] ** TREATED
    return {
        "rate_prior": 2 * np.log(state["rate"]) - 4 * state["rate"],
        "ratio_prior": np.log(state["ratio"]) - 2 * state["ratio"],
        "deaths": (data < 2) * np.log(hazards),
        "survival": -hazards * data,
    }
