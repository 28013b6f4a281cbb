"""Exercise 7: a finite mixture of M clusters.

    pi ~ Dirichlet(alpha / M, ..., alpha / M),    z[i] ~ pi,
    mu[k] ~ N(m, 1 / lambda_0),                   lam ~ Gamma(shape, rate),
    x[i] ~ N(mu[z[i]], 1 / lam).

Normal takes a mean and a precision, and Dirichlet its M parameters. Categorical
takes log-weights, which may be out by any one constant. Each has .draw(rng). Mind
that .logpdf(x) returns one sum, and not a value for each entry.

Run this file with Python to check your sweep, and to try it on the irises.
"""

import numpy as np
from sklearn.datasets import load_iris

from bayesdict import verify
from bayesdict.core import Categorical, Dirichlet, Gamma, Normal

# Your sweep is checked and marked under this prior, so leave it as it is.
SMALL = {"alpha": 2.4, "m": 0.6, "lambda_0": 0.7, "shape": 3.0, "rate": 2.5}


def shares(z, M, alpha):
    """The conditional of pi, as a Dirichlet."""
    raise NotImplementedError


def assignment(row, pi, mu, lam):
    """The conditional of one row's cluster, as a Categorical."""
    raise NotImplementedError


def sweep(state, x, rng, prior=SMALL):
    """Draw the state's "z", "pi", "mu" and "lam" in place."""
    raise NotImplementedError


def simulate(rng):
    """Three clusters and five rows, drawn from the model."""
    pi = rng.dirichlet(np.full(3, SMALL["alpha"] / 3))
    z = rng.choice(3, size=5, p=pi)
    mu = rng.normal(SMALL["m"], SMALL["lambda_0"] ** -0.5, size=3)
    lam = rng.gamma(SMALL["shape"], 1 / SMALL["rate"])
    return {"z": z, "pi": pi, "mu": mu, "lam": lam}, rng.normal(mu[z], lam**-0.5)


def petal_lengths(rng, n_sweeps=200):
    """One chain's draws of three mean petal lengths. It never sees the species."""
    x = load_iris().data[:, 2]
    prior = {"alpha": 3.0, "m": 4.0, "lambda_0": 0.25, "shape": 1.0, "rate": 0.1}
    state = {
        "z": np.zeros(len(x), dtype=int),
        "pi": np.full(3, 1 / 3),
        "mu": rng.permutation([2.0, 4.0, 6.0]),
        "lam": 1.0,
    }
    draws = []
    for _ in range(n_sweeps):
        sweep(state, x, rng, prior)
        draws.append(state["mu"].copy())
    return np.array(draws[n_sweeps // 2 :])


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    sweep(*simulate(rng), rng)  # An error is easier to read outside the check.
    print(report := verify.check_sampler(simulate, {"sweep": sweep}))
    if not report or report.evidence["unmoved"]:
        raise SystemExit("NOT YET: the sweep must pass, and draw every unknown.")
    chains = [petal_lengths(np.random.default_rng(seed)) for seed in range(4)]
    for number, mu in enumerate(chains):
        print(f"chain {number}:", mu.mean(axis=0).round(2))
    print("pooled: ", np.vstack(chains).mean(axis=0).round(2))
