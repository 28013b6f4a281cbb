"""Counting what was not seen.

    rate ~ Gamma(6, 1),    chance ~ Beta(3, 2).

Each of three nests has Poisson(rate) eggs, and each egg is found with that chance. data[i] counts
the eggs found in nest i, and the integer ``missed`` all those not found. The state is a dict of
``rate``, ``chance`` and ``missed``.
"""

import numpy as np
from numpy.random import Generator
from scipy import stats


def simulate(rng: Generator) -> tuple[dict, np.ndarray]:
    rate, chance = rng.gamma(6), rng.beta(3, 2)
    missed = rng.poisson(3 * rate * (1 - chance))
    return {"rate": rate, "chance": chance, "missed": missed}, rng.poisson(rate * chance, size=3)


def log_joint(state: dict, data: np.ndarray) -> dict:
    rate, chance = state["rate"], state["chance"]
    return {
        "rate_prior": 5 * np.log(rate) - rate,
        "chance_prior": 2 * np.log(chance) + np.log1p(-chance),
        "missed": stats.poisson.logpmf(state["missed"], 3 * rate * (1 - chance)),
        "found": data * np.log(rate * chance) - rate * chance,
    }
