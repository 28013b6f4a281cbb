"""Exercise 5: what a chain is worth."""

import numpy as np


def gibbs(r, n_sweeps, rng):
    x2, trace = rng.normal(), []
    for _ in range(n_sweeps):
        x1 = rng.normal(r * x2, np.sqrt(1 - r**2))
        x2 = rng.normal(r * x1, np.sqrt(1 - r**2))
        trace.append(x1)
    return np.array(trace)


def effective_size(trace):
    f, total = trace - trace.mean(), 0
    for k in range(1, len(f)):
        rho = f[k:] @ f[:-k] / (f @ f)
        if rho <= 0:
            break
        total += rho
    return len(f) / (1 + 2 * total)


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
