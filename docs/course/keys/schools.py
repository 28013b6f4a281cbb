"""Group means that shrink towards one another. A normal's second parameter is its precision.

    mu ~ N(1, 0.25),    tau ~ Gamma(3, 2),    means[j] ~ N(mu, tau),    data[j] ~ N(means[j], 2),

for four groups. The state is a dict of ``mu``, ``tau`` and ``means``.
"""

import numpy as np
from numpy.random import Generator


def simulate(rng: Generator) -> tuple[dict, np.ndarray]:
    mu, tau = rng.normal(1, 2), rng.gamma(3, 1 / 2)
    means = rng.normal(mu, tau**-0.5, size=4)
    return {"mu": mu, "tau": tau, "means": means}, rng.normal(means, 2**-0.5)


def log_joint(state: dict, data: np.ndarray) -> dict:
    mu, tau, means = state["mu"], state["tau"], state["means"]
    return {
        "mu_prior": -((mu - 1) ** 2) / 8,
        "tau_prior": 2 * np.log(tau) - 2 * tau,
        "means_prior": (np.log(tau) - tau * (means - mu) ** 2) / 2,
        "likelihood": -((data - means) ** 2),
    }
