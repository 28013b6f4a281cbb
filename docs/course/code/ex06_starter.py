"""Exercise 6: four sick chains.

Run it with: python ex06_starter.py
"""

import matplotlib.pyplot as plt
import numpy as np

from bayesdict.diagnostics import diagnose
from bayesdict.plots import plot_trace


def metropolis(log_p, start, width, n_steps, rng):
    """Return x after each step. The proposal has the standard deviation width."""
    raise NotImplementedError


def one_hill(x):
    return -(x**2) / 2


def two_hills(x):
    return np.logaddexp(one_hill(x - 6), one_hill(x + 6))


def log_of_gamma(x):
    """For x = ln λ, where λ is Gamma(3, 1)."""
    return 2 * x - np.exp(x)


# The log of the target, the four starts, and the width of the proposal.
CASES = {
    "A": (one_hill, [-9, -3, 3, 9], 0.03),
    "B": (one_hill, [-9, -3, 3, 9], 300),
    "C": (two_hills, [4, 5, 6, 7], 1),
    "D": (log_of_gamma, [-2, 0, 1, 2], 2),
}


def run(log_p, starts, width):
    rng = np.random.default_rng(0)
    return np.array([metropolis(log_p, x, width, 4000, rng) for x in starts])


if __name__ == "__main__":
    traces = {name: {"x": run(*case)} for name, case in CASES.items()}
    axes = plt.subplots(4, layout="constrained", figsize=(7, 8))[1]
    for (name, trace), ax in zip(traces.items(), axes, strict=True):
        print(name, diagnose(trace), sep=": ")
        print(f"  {np.mean(np.diff(trace['x']) != 0):.1%} of the moves accepted")
        plot_trace(trace, "x", ax=ax).set_title(name)
    plt.show()
