"""Counts with a shared prior.

    b ~ Gamma(2, 1),    rates[i] ~ Gamma(3, b),    data[i] ~ Poisson(2 rates[i]),    i = 0, ..., 3.

The state is a dict of ``b`` and ``rates``.
"""

import numpy as np
from numpy.random import Generator


def simulate(rng: Generator) -> tuple[dict, np.ndarray]:
    b = rng.gamma(2)
    rates = rng.gamma(3, 1 / b, size=4)
    return {"b": b, "rates": rates}, rng.poisson(2 * rates)


def log_joint(state: dict, data: np.ndarray) -> dict:
    b, rates = state["b"], state["rates"]
    return {
        "b_prior": np.log(b) - b,
        "rates_prior": 3 * np.log(b) + 2 * np.log(rates) - b * rates,
        "likelihood": data * np.log(rates) - 2 * rates,
    }
