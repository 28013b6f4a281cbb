"""
A posterior against one best guess
==================================

An optimiser returns one state, at a peak of the density, and a sampler
returns hundreds. Are the others worth having? We hide half of the pixels of some
digits, and fill them in both ways, under the same model. :doc:`/jbdc/missing` has
the mathematics.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.preprocessing import normalize

from bayesdict import jbdc

SEED = 0
rng = np.random.default_rng(SEED)
digits = normalize(load_digits().data[:300])
seen = rng.random(digits.shape) < 0.5
centre = np.mean(digits, axis=0, where=seen)
scale = np.sqrt(64 * np.mean((digits - centre) ** 2, where=seen))
Y = (digits - centre) / scale  # A row now has about unit length.

# %%
# The posterior
# -------------
# The dictionary has 32 atoms and no labels. Each draw fills every cell in its own
# way, and :eq:`jbdc-impute` turns those fills into a mean and a variance.

prior = jbdc.Prior(a=16, b=1, lambda_phi=64)
holed = np.where(seen, Y, np.nan)
draws = list(jbdc.sample(holed, None, 32, prior, 200, "collapsed", seed=SEED))[100:]
fills = np.array([(draw.z * draw.s) @ draw.phi for draw in draws])
noise = np.mean([1 / draw.lambda_y for draw in draws])

# %%
# One best guess
# --------------
# Start from the last draw, and hold its :math:`z` and its precisions. Then replace
# each draw by a choice: set the weights to the peak of their conditional, then the
# atoms, and repeat. Each conditional is normal, so by :eq:`theorem-1` its peak is a
# ridge regression. No step can lower the joint density, and the climb ends on a
# hilltop.


def peak(A, y, prior_precision, noise_precision):
    precision = prior_precision * np.eye(A.shape[1]) + noise_precision * A.T @ A
    return np.linalg.solve(precision, noise_precision * A.T @ y)


best = draws[-1].copy()
for _ in range(50):
    for i, (used, cells) in enumerate(zip(best.z, seen, strict=True)):
        A = best.phi[used][:, cells].T
        best.s[i, used] = peak(A, Y[i, cells], best.lambda_s[0], best.lambda_y)
    for cell, rows in enumerate(seen.T):
        A = (best.z * best.s)[rows]
        best.phi[:, cell] = peak(A, Y[rows, cell], prior.lambda_phi, best.lambda_y)
guess = (best.z * best.s) @ best.phi

data = jbdc.Data(holed, None)
highest = max(jbdc.log_joint(draw, data, prior) for draw in draws)
gain = jbdc.log_joint(best, data, prior) - highest
print(f"the guess's log joint is {gain:.0f} above that of any draw")

# %%
# Which fills better?
# -------------------
# The guess has a far higher density than any draw, though it is only the peak for
# one :math:`z`. Now score both on the hidden cells, beside a control that fills
# each column with its mean. The guess knows of no doubt but the noise, so that is
# all that its intervals can use.

entrants = {
    "posterior mean": (fills.mean(axis=0), fills.var(axis=0) + noise),
    "best guess": (guess, 1 / best.lambda_y),
    "one draw": (fills[-1], 1 / draws[-1].lambda_y),
    "column means": (0 * Y, np.var(Y, axis=0, where=seen)),
}
print(f"{'':16}error: seen  hidden   90% intervals hold")
for name, (fill, variance) in entrants.items():
    squares = (fill - Y) ** 2
    errors = [8 * np.sqrt(squares[cells].mean()) for cells in (seen, ~seen)]
    held = np.mean(squares <= 1.645**2 * variance, where=~seen)
    print(f"{name:16}{errors[0]:11.2f}{errors[1]:8.2f}{held:12.0%}")

# %%
# The guess fits what it saw about as well as the posterior mean does, and what it
# did not see no better than the draw that it began from.
#
# Many states explain the seen cells, and they disagree on the hidden ones. The
# guess stakes everything on one of them, and claims to be sure. The average cancels
# their disagreements, and their spread measures the doubt. Even so its intervals
# are a little short, since one chain's draws are alike; the estimators
# :ref:`calibrate theirs <calibrated-intervals>`.

pictures = {"truth": Y, "seen": holed, "guess": guess, "mean": fills.mean(axis=0)}
axes = plt.subplots(4, 8, figsize=(7, 3.6), layout="constrained")[1]
for row, (name, rows) in zip(axes, pictures.items(), strict=True):
    for ax, picture in zip(row, rows * scale + centre, strict=False):
        ax.imshow(picture.reshape(8, 8), "gray_r", vmin=0, vmax=0.27)
        ax.set(xticks=[], yticks=[], facecolor="pink")
    row[0].set_ylabel(name)
plt.show()

# %%
# Something to try
# ----------------
# - Show 90% of the pixels. Does the posterior's lead shrink?
# - Average only 2, 5 and 20 draws. How many give half of the lead?
# - Climb from ten different draws, and average the ten guesses. How much of the
#   lead was the averaging alone?
