"""Exercise 3: groups that are known.

    mu[k] ~ N(m, 1 / lambda_0),    lam ~ Gamma(shape, rate),
    x[i] ~ N(mu[z[i]], 1 / lam),   with z[i] given.

Normal takes a mean and a precision, and each distribution has .draw(rng).
Run this file with Python to check your sweep, and then to try it on the irises.
"""

import numpy as np
from sklearn.datasets import load_iris

from bayesdict import verify
from bayesdict.core import Gamma, Normal

# Your sweep is checked and marked under this prior, so leave it as it is.
SMALL = {"m": 0.6, "lambda_0": 0.7, "shape": 3.0, "rate": 2.5}


def group_mean(rows, lam, m, lambda_0):
    """The conditional of one mean, as a Normal. ``rows`` may be empty."""
    precision = lambda_0 + len(rows) * lam
    return Normal((lambda_0 * m + lam * rows.sum()) / precision, precision)


def noise_precision(x, z, mu, shape, rate):
    """The conditional of lam, as a Gamma."""
    errors = x - mu[z]
    return Gamma(shape + len(x) / 2, rate + errors @ errors / 2)


def sweep(state, data, rng, prior=SMALL):
    """Draw state["mu"] and state["lam"] in place. data has "x" and "z"."""
    x, z, mu = data["x"], data["z"], state["mu"]
    for k in range(len(mu)):
        law = group_mean(x[z == k], state["lam"], prior["m"], prior["lambda_0"])
        mu[k] = law.draw(rng)
    law = noise_precision(x, z, mu, prior["shape"], prior["rate"])
    state["lam"] = law.draw(rng)


def simulate(rng):
    """Two means, a precision and five rows, drawn from the model."""
    mu = rng.normal(SMALL["m"], SMALL["lambda_0"] ** -0.5, size=2)
    lam = rng.gamma(SMALL["shape"], 1 / SMALL["rate"])
    z = np.array([0, 0, 1, 1, 1])
    return {"mu": mu, "lam": lam}, {"x": rng.normal(mu[z], lam**-0.5), "z": z}


def sepal_widths(rng, n_sweeps=2000):
    """Draws of the three species' mean sepal widths, in centimetres."""
    iris = load_iris()
    data = {"x": iris.data[:, 1], "z": iris.target}
    prior = {"m": 3.0, "lambda_0": 1.0, "shape": 1.0, "rate": 0.1}
    state = {"mu": np.zeros(3), "lam": 1.0}
    draws = []
    for _ in range(n_sweeps):
        sweep(state, data, rng, prior)
        draws.append(state["mu"].copy())
    return np.array(draws[n_sweeps // 2 :])


def inputs_group_mean(rng):
    rows = rng.normal(size=rng.integers(5))
    return rows, rng.gamma(2), rng.normal(), rng.gamma(2)


def inputs_noise_precision(rng):
    x, z = rng.normal(size=5), rng.integers(3, size=5)
    return x, z, rng.normal(size=3), rng.gamma(2), rng.gamma(2)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    sweep(*simulate(rng), rng)  # An error is easier to read outside the check.
    print(report := verify.check_sampler(simulate, {"sweep": sweep}))
    if not report or report.evidence["unmoved"]:
        raise SystemExit("NOT YET: the sweep must pass, and draw every unknown.")
    mu = sepal_widths(rng)
    print("posterior means:", mu.mean(axis=0).round(2))
    low, high = np.quantile(mu[:, 2] - mu[:, 1], [0.025, 0.975])
    print(f"virginica less versicolor, 95% interval: {low:.2f} to {high:.2f}")
