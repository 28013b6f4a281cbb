"""A mean that outliers do not move. A normal's second parameter is its precision.

    mu ~ N(0, 0.5),    weights[i] ~ Gamma(2, 2),    data[i] ~ N(mu, 3 weights[i]),

for five rows, so that each is Student's t. The state is a dict of ``mu`` and ``weights``.
"""

import numpy as np
from numpy.random import Generator


def simulate(rng: Generator) -> tuple[dict, np.ndarray]:
    mu, weights = rng.normal(0, 2**0.5), rng.gamma(2, 1 / 2, size=5)
    return {"mu": mu, "weights": weights}, rng.normal(mu, (3 * weights) ** -0.5)


def log_joint(state: dict, data: np.ndarray) -> dict:
    mu, weights = state["mu"], state["weights"]
    return {
        "mu_prior": -(mu**2) / 4,
        "weights_prior": np.log(weights) - 2 * weights,
        "likelihood": (np.log(weights) - 3 * weights * (data - mu) ** 2) / 2,
    }
