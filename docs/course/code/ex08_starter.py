"""Exercise 8: the finite mixture, collapsed.

The model is exercise 7's, with lam fixed, and with pi and mu integrated out. So
the state is z alone. Run this file with Python to check your sweep in two ways.
"""

import numpy as np
from scipy import stats
from scipy.special import gammaln

from bayesdict import verify
from bayesdict.core import Categorical, Normal

# Your sweep is checked and marked under this prior, so leave it as it is.
SMALL = {"M": 3, "alpha": 2.4, "m": 0.6, "lambda_0": 0.7, "lam": 1.8}


def predictive(rows, lam, m, lambda_0):
    """The Normal of a cluster's next row, given its rows, which may be none."""
    raise NotImplementedError


def assignment(i, x, z, M, alpha, lam, m, lambda_0):
    """The conditional of z[i], as a Categorical over the M clusters."""
    raise NotImplementedError


def sweep(state, x, rng, prior=SMALL):
    """Draw each entry of state["z"] in turn, in place."""
    raise NotImplementedError


def simulate(rng):
    """Four rows and their clusters, drawn from the model."""
    M = SMALL["M"]
    z = rng.choice(M, size=4, p=rng.dirichlet(np.full(M, SMALL["alpha"] / M)))
    mu = rng.normal(SMALL["m"], SMALL["lambda_0"] ** -0.5, size=M)
    return {"z": z}, rng.normal(mu[z], SMALL["lam"] ** -0.5)


def log_joint(z, x):
    """ln p(partition, x) up to a constant, by no formula that the sweep uses."""
    M, share = SMALL["M"], SMALL["alpha"] / SMALL["M"]
    sizes = np.bincount(z)
    if len(sizes) > M:
        return -np.inf
    numberings = gammaln(M + 1) - gammaln(M - len(sizes) + 1)
    log_prior = numberings + np.sum(gammaln(sizes + share) - gammaln(share))
    together = z[:, None] == z
    covariance = together / SMALL["lambda_0"] + np.eye(len(z)) / SMALL["lam"]
    return log_prior + stats.multivariate_normal.logpdf(
        x - SMALL["m"], cov=covariance
    )


def against_enumeration():
    """Compare a chain's visits with the exact posterior of four rows."""
    x = np.array([-1.0, -0.3, 0.9, 2.1])

    def step(z, rng):
        state = {"z": z.copy()}
        sweep(state, x, rng)
        return state["z"]

    return verify.check_partitions(lambda z: log_joint(z, x), step, len(x), 3000)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    sweep(*simulate(rng), rng)  # An error is easier to read outside the check.
    print(report := verify.check_sampler(simulate, {"sweep": sweep}))
    if not report or report.evidence["unmoved"]:
        raise SystemExit("NOT YET: the sweep must pass, and draw every unknown.")
    print(against_enumeration())
