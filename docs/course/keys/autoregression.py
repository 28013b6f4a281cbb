"""A series that remembers its last value. A normal's second parameter is its precision.

    rho ~ N(0, 4),    tau ~ Gamma(3, 2),    data[t] ~ N(rho data[t - 1], tau),    t = 1, ..., 5,

with data[0] = 1. The state is a dict of ``rho`` and ``tau``.
"""

import numpy as np
from numpy.random import Generator


def simulate(rng: Generator) -> tuple[dict, np.ndarray]:
    rho, tau = rng.normal(0, 0.5), rng.gamma(3, 1 / 2)
    data = [1.0]
    for _ in range(5):
        data.append(rng.normal(rho * data[-1], tau**-0.5))
    return {"rho": rho, "tau": tau}, np.array(data)


def log_joint(state: dict, data: np.ndarray) -> dict:
    rho, tau = state["rho"], state["tau"]
    return {
        "rho_prior": -2 * rho**2,
        "tau_prior": 2 * np.log(tau) - 2 * tau,
        "likelihood": (np.log(tau) - tau * (data[1:] - rho * data[:-1]) ** 2) / 2,
    }
