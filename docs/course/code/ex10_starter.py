"""Exercise 10: a Dirichlet process mixture, and the density that it gives.

    z ~ the restaurant with alpha,    mu[k] ~ N(m, 1 / lambda_0),
    x[i] ~ N(mu[z[i]], 1 / lam),      with lam fixed and mu integrated out.

Labels always run from 0 to K − 1, so call without_gaps after taking a row out.
Run this file with Python to check your work, and then to estimate the density of
the irises' petal lengths.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats
from sklearn.datasets import load_iris

from bayesdict import verify
from bayesdict.core import Categorical, Normal

# Your sweep is checked and marked under this prior, so leave it as it is.
SMALL = {"alpha": 1.5, "m": 0.6, "lambda_0": 0.7, "lam": 1.8}
IRIS = {"alpha": 1.0, "m": 4.0, "lambda_0": 0.25, "lam": 0.25**-2}


def predictive(rows, lam, m, lambda_0):
    """As in exercise 8: the Normal of a cluster's next row, given its rows."""
    raise NotImplementedError


def assignment(row, others, labels, alpha, lam, m, lambda_0):
    """A Categorical over the K clusters of the other rows, and then a new one.

    others holds those rows' values, and labels their clusters.
    """
    raise NotImplementedError


def sweep(state, x, rng, prior=SMALL):
    """Draw each row's cluster in turn, and leave the result in state["z"]."""
    raise NotImplementedError


def density(point, x, z, alpha, lam, m, lambda_0):
    """The density of the next row at this point, given the rows and z."""
    raise NotImplementedError


def without_gaps(labels):
    """The same partition, numbered from 0 to K − 1."""
    return np.unique(labels, return_inverse=True)[1]


def simulate(rng):
    """Four rows and their clusters, drawn from the model."""
    z = np.zeros(4, dtype=int)
    for i in range(1, len(z)):
        weights = np.append(np.bincount(z[:i]), SMALL["alpha"])
        z[i] = rng.choice(len(weights), p=weights / weights.sum())
    mu = rng.normal(SMALL["m"], SMALL["lambda_0"] ** -0.5, size=z.max() + 1)
    return {"z": z}, rng.normal(mu[z], SMALL["lam"] ** -0.5)


def partitions(x, rng, n_sweeps=200):
    """Every fifth state of a chain's second half."""
    state = {"z": np.zeros(len(x), dtype=int)}
    draws = []
    for _ in range(n_sweeps):
        sweep(state, x, rng, IRIS)
        draws.append(state["z"].copy())
    return draws[n_sweeps // 2 :: 5]


def densities(points, x, draws):
    """A row for each draw, and a column for each point."""
    return np.array([[density(p, x, z, **IRIS) for p in points] for z in draws])


def held_out_scores(x, new, draws):
    """The mean log-density of new rows, where more is better."""
    each = densities(new, x, draws)
    return {
        "the average over draws": np.log(each.mean(axis=0)).mean(),
        "the draws' mean score": np.log(each).mean(),
        "a kernel estimate": stats.gaussian_kde(x).logpdf(new).mean(),
        "one normal": stats.norm.logpdf(new, x.mean(), x.std()).mean(),
    }


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    sweep(*simulate(rng), rng)  # An error is easier to read outside the check.
    print(report := verify.check_sampler(simulate, {"sweep": sweep}))
    if not report or report.evidence["unmoved"]:
        raise SystemExit("NOT YET: the sweep must pass, and draw every unknown.")
    lengths = load_iris().data[:, 2]
    x, new = lengths[::2], lengths[1::2]
    draws = partitions(x, rng)
    wide = np.linspace(-8, 16, 500)
    area = np.trapezoid(densities(wide, x, draws[:1])[0], wide)
    if not np.isclose(area, 1):
        raise SystemExit(
            f"NOT YET: the density integrates to {area:.4g}, and not 1."
        )
    print("clusters in each draw:", *(z.max() + 1 for z in draws))
    for name, score in held_out_scores(x, new, draws).items():
        print(f"{name:24}{score:.2f}")
    grid = np.linspace(0, 8, 200)
    curves = densities(grid, x, draws)
    plt.hist(x, bins=30, density=True, color="0.85")
    plt.plot(grid, curves.T, color="C0", alpha=0.2)
    plt.plot(grid, curves.mean(axis=0), color="black")
    plt.xlabel("petal length, cm")
    plt.savefig("density.png")
    print("Wrote density.png")
