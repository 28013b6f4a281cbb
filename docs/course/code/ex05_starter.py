"""Exercise 5: what a chain is worth.

Run it with: python ex05_starter.py
"""

import numpy as np


def gibbs(r, n_sweeps, rng):
    """Return x1 after each sweep. Start from a standard normal x2."""
    raise NotImplementedError


def effective_size(trace):
    """Return n_eff, summing correlations up to the first that is not positive."""
    raise NotImplementedError


def coverage(r, rng, n_chains=200, n_sweeps=1000):
    """The mean effective size, and how often each 95% interval holds the mean 0."""
    traces = np.array([gibbs(r, n_sweeps, rng) for _ in range(n_chains)])
    sizes = np.array([effective_size(trace) for trace in traces])
    errors = np.abs(traces.mean(axis=1)) / traces.std(axis=1)
    naive, honest = (np.mean(errors * n**0.5 < 1.96) for n in (n_sweeps, sizes))
    return sizes.mean(), naive, honest


if __name__ == "__main__":
    for r in 0, 0.9, 0.999:
        size, naive, honest = coverage(r, np.random.default_rng(0))
        print(
            f"r = {r}: n_eff {size:.0f}; n covers {naive:.0%}, n_eff {honest:.0%}"
        )
