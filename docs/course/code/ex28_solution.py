"""Exercise 28: four chains that agree."""

import numpy as np

from bayesdict import isvm
from bayesdict.diagnostics import diagnose

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 30)) + np.repeat([-0.5, 0.5], 30)[:, None]
y = rng.integers(2, size=60)
PRIOR = isvm.Prior(isvm.families.Gaussian(np.zeros(30), 9), nu=0.3)


def traces(split_merge, n_chains, n_sweeps):
    options = {"split_merge": split_merge, "scheme": "printed"}
    chains = [
        list(isvm.sample(X, y, PRIOR, n_sweeps, seed=seed, **options))
        for seed in range(n_chains)
    ]
    quantities = {
        "clusters": lambda state: len(state.mu),
        "misfit": lambda state: np.mean((X - state.mu[state.z]) ** 2),
    }
    return {
        name: np.array([[f(state) for state in chain] for chain in chains])
        for name, f in quantities.items()
    }


if __name__ == "__main__":
    for split_merge in 0, 20:
        trace = traces(split_merge, 4, 1000)
        print(f"split_merge={split_merge}:", diagnose(trace))
        for name, values in trace.items():
            print(f"  each chain's {name}:", values[:, 500:].mean(axis=1).round(2))
