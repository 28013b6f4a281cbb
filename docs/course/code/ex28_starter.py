"""Exercise 28: four chains that agree.

Run it with: python ex28_starter.py
"""

import numpy as np

from bayesdict import isvm
from bayesdict.diagnostics import diagnose

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 30)) + np.repeat([-0.5, 0.5], 30)[:, None]
y = rng.integers(2, size=60)
PRIOR = isvm.Prior(isvm.families.Gaussian(np.zeros(30), 9), nu=0.3)


def traces(split_merge, n_chains, n_sweeps):
    """Return a dict of arrays, chains × sweeps, from isvm.sample with seed=0, 1, ….

    Pass it scheme="printed". "clusters" is their number, and "misfit" is the mean
    squared difference between a cell of X and that of its cluster's mean.
    """
    raise NotImplementedError


if __name__ == "__main__":
    for split_merge in 0, 20:
        trace = traces(split_merge, 4, 1000)
        print(f"split_merge={split_merge}:", diagnose(trace))
        for name, values in trace.items():
            print(f"  each chain's {name}:", values[:, 500:].mean(axis=1).round(2))
