"""
Finding a planted bug
=====================

Two samplers, each with one mistake. Neither crashes, and both give plausible draws.
The verification kit finds one mistake by algebra and the other by simulation.
"""

import matplotlib.pyplot as plt
import numpy as np

from bayesdict import jbdc, verify
from bayesdict.core import Noise
from bayesdict.plots import plot_invariance, plot_rank_ecdf

# %%
# A wrong formula
# ---------------
# ``planted_bug`` returns a copy of the reference code with a mistake in it. Hold
# each of its functions to the joint density. Only the wrong one fails, on an input
# small enough to work through by hand.

suspect = verify.planted_bug("b/K in place of")
for name in "dictionary_atom", "inclusion", "inclusion_probability":
    print(verify.check_function(name, getattr(suspect, name)))

# %%
# Right formulas, wrongly used
# ----------------------------
# In the second sampler every formula passes. But its sweep computes a row's
# residual once, and does not refresh it as the row's weights change.
#
# Draw a state and data from the model. A right sweep gives another draw from the
# same joint distribution, so every summary keeps its distribution and stays on the
# diagonal.

suspect = verify.planted_bug("a row's residual ignores")
prior = jbdc.Prior(a=8, b=2, c=1.5, d=1, e=5, f=0.3)


def simulate(rng):
    return jbdc.simulate([0, 0, 1], n_features=2, n_atoms=3, prior=prior, rng=rng)


def stepper(sweep):
    def step(state, data, rng):
        sweep(state, data, prior, Noise(int(rng.integers(2**62))), "collapsed")

    return step


axes = plt.subplots(1, 2, figsize=(8, 3.8), layout="constrained")[1]
for sweep, ax in zip([jbdc.sweep.sweep, suspect.sweep], axes, strict=True):
    result = verify.check_invariance(
        simulate, stepper(sweep), verify.jbdc_summaries, n_replicates=600, n_steps=3
    )
    plot_invariance(result, ax).set_title(result.status)
    print(result)
plt.show()

# %%
# A right sampler that has not mixed
# ----------------------------------
# Invariance starts each chain at the truth, so it cannot see slow mixing.
# Calibration starts elsewhere, and asks where the truth ranks among the draws.
# After one sweep the draws still fit the data too badly, so the truth ranks low,
# and the distribution function of its rank rises above the band.


def sampler(spacing):
    def sample(data, rng):
        state, step, draws = simulate(rng)[0], stepper(jbdc.sweep.sweep), []
        for _ in range(4):
            for _ in range(spacing):
                step(state, data, rng)
            draws.append(state.copy())
        return draws

    return sample


def misfit(state, data):
    return {"misfit": np.mean((data.Y - (state.z * state.s) @ state.phi) ** 2)}


axes = plt.subplots(1, 2, figsize=(8, 3), layout="constrained", sharey=True)[1]
for spacing, ax in zip([1, 40], axes, strict=True):
    result = verify.check_calibration(simulate, sampler(spacing), misfit, 200)
    plot_rank_ecdf(result, ax=ax).set_title(f"spacing {spacing}: {result.status}")
plt.show()

# %%
# Something to try
# ----------------
# - Find the least spacing at which the ranks pass. Compare it with the
#   autocorrelation of the misfit.
# - Plant a bug of your own in a copy of one conditional, and ask a friend to find
#   it.
