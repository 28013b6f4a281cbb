"""
From "it looks fine" to the wrong line
======================================

This Gibbs sampler for linear regression uses nothing of bayesdict. It runs, it
mixes, and it finds the true weights. One of its lines is wrong. We find that line
from the sampler's draws alone, with no density and no second implementation.
"""

import matplotlib.pyplot as plt
import numpy as np

from bayesdict import verify

# %%
# The sampler
# -----------
# The weights are standard normal, and the noise's precision is Gamma(3, 2).


def draw_weights(state, data, rng):
    X, y = data["X"], data["y"]
    precision = state["noise"] * X.T @ X + np.eye(2)
    mean = np.linalg.solve(precision, state["noise"] * X.T @ y)
    root = np.linalg.cholesky(precision)
    state["weights"] = mean + np.linalg.solve(root, rng.normal(size=2))


def draw_noise(state, data, rng):
    residuals = data["y"] - data["X"] @ state["weights"]
    rate = 2 + residuals @ residuals / 2
    state["noise"] = rng.gamma(3 + len(residuals) / 2, 1 / rate)


# %%
# It looks fine
# -------------
# The usual test is to make data with known weights, and to see whether the chain
# finds them. The dashed lines are the truth.

rng = np.random.default_rng(0)
truth, X = np.array([1.0, -0.5]), np.column_stack([np.ones(200), rng.random(200)])
data = {"X": X, "y": rng.normal(X @ truth, 0.5)}
state, draws = {"weights": np.zeros(2), "noise": 1.0}, []
for _ in range(500):
    draw_weights(state, data, rng)
    draw_noise(state, data, rng)
    draws.append(state["weights"])

ax = plt.subplots(figsize=(7, 2.6), layout="constrained")[1]
ax.plot(draws, lw=0.7)
ax.hlines(truth, 0, 500, "k", "--", lw=0.8)
ax.set(xlabel="sweep", ylabel="weights")
plt.show()

# %%
# Ask the kit
# -----------
# It needs one more function, which is the model read from top to bottom. A state
# that made the data is an exact draw from their posterior, and a right step must
# turn it into another. Keep the problem small: with few rows each step is quick,
# and a mistake in the prior's share is not drowned by the data.

DESIGN = np.column_stack([np.ones(6), np.linspace(0, 2, 6)])


def simulate(rng):
    state = {"weights": rng.normal(size=2), "noise": rng.gamma(3, 1 / 2)}
    y = rng.normal(DESIGN @ state["weights"], state["noise"] ** -0.5)
    return state, {"X": DESIGN, "y": y}


steps = {"weights": draw_weights, "noise": draw_noise}
report = verify.check_sampler(simulate, steps)
print(report)
report.plot()
plt.show()

# %%
# Read the report
# ---------------
# The step for the weights is wrong, and the other is right as far as could be
# seen. That leaves three suspects: ``precision``, ``mean``, and the last line.
# Each dot above is one quantity's change, and we can ask for any of them.

changes = report.steps["weights"].evidence["z_scores"]
for name in "weights[0]", "weights[1]":
    for quantity in name, f"the length of the moves in {name}":
        print(f"{changes[quantity]:+5.1f} standard errors: {quantity}")

# %%
# Neither weight is pushed up or down. But the step scatters one too little and
# the other too much. A wrong ``mean`` would add to the length of the first move
# in both, and a wrong factor in ``precision`` would change both the same way. So
# the scatter has the wrong *shape*, which is the job of the last line.
#
# The wrong line
# --------------
# With the precision `P = LL\T` and standard normal noise `e`, the line adds
# `L^{-1}e`, whose covariance is `(L\T L)^{-1}`. That is not `P^{-1}`.

precision = DESIGN.T @ DESIGN + np.eye(2)
root = np.linalg.cholesky(precision)
print("due:  ", np.linalg.inv(precision).round(2).tolist())
print("drawn:", np.linalg.inv(root.T @ root).round(2).tolist())

# %%
# The factor must be transposed. The means were right all along, which is why the
# chain looked fine; every interval that it gave was wrong.


def mended_weights(state, data, rng):
    X, y = data["X"], data["y"]
    precision = state["noise"] * X.T @ X + np.eye(2)
    mean = np.linalg.solve(precision, state["noise"] * X.T @ y)
    root = np.linalg.cholesky(precision)
    state["weights"] = mean + np.linalg.solve(root.T, rng.normal(size=2))


report = verify.check_sampler(simulate, steps | {"weights": mended_weights})
print(report)

# %%
# A pass is no proof, so it says how small an error it could have seen. To keep the
# sampler right, end a test with the line below. :doc:`/verify/sampler` explains the
# check, and what it cannot see.

report.assert_passed()

# %%
# Something to try
# ----------------
# - In ``draw_noise``, pass the rate where NumPy wants the scale. Does the trace
#   show it? Does the check?
# - Halve only the prior's part of the rate. How much ``effort`` does the check need
#   to see that?
