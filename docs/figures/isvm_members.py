"""Prior draws of two weights, corrected by one row into draws from their conditional."""

import numpy as np
from drawing import panels

from bayesdict.isvm import Prior, families, reference

u, one, prior = np.array([2.0, 1.0]), np.ones(1), Prior(families.Gaussian([0]), c=2)
normals = np.random.default_rng(0).standard_normal((60, 3))
cluster = u[None], one, one, one, prior
draws = np.array([reference.classifier_from_members(*cluster, each) for each in normals])
left, right = panels("draws from the prior", "each moved along $u$")
left.plot(*normals[:, :2].T, ".")
right.plot(*np.stack([normals[:, :2].T, draws.T], axis=1), color="0.8", lw=0.6)
right.plot(*draws.T, ".", color="C1")
for axes in left, right:
    axes.annotate("$u$", (0, 0), 1.15 * u, arrowprops={"arrowstyle": "<-"}, va="center")
    axes.set(xlim=(-3, 3), ylim=(-3, 3), aspect="equal", xlabel=r"$\eta_1$", ylabel=r"$\eta_2$")
