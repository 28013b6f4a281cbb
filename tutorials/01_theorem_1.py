r"""
Theorem 1 in two dimensions
===========================

What does one noisy measurement tell us about two unknown numbers? Theorem 1,
:eq:`theorem-1`, answers in two lines, and every Gaussian step of both samplers is a
case of it. In two dimensions we can draw the answer, and check it by brute force.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import multivariate_normal, norm

from bayesdict.core import MultivariateNormal, Normal, theorem_1

SEED = 0
plt.style.use("tableau-colorblind10")
np.set_printoptions(precision=3, suppress=True)

# %%
# One measurement
# ---------------
# The unknown :math:`x` has a standard normal prior. We measure :math:`x_1 + x_2`
# with noise of standard deviation 0.5, so of precision 4, and read 2. Precisions
# add, and the mean solves one linear system.

prior = MultivariateNormal(mean=np.zeros(2), precision=np.eye(2))
A, P, y = np.array([[1.0, 1.0]]), np.array([[4.0]]), np.array([2.0])

precision = prior.precision + A.T @ P @ A
mean = np.linalg.solve(precision, A.T @ P @ y + prior.precision @ prior.mean)
print("mean", mean, "covariance", np.linalg.inv(precision).ravel())

# %%
# Bayes' rule needs no theorem: multiply the prior by the likelihood at each point
# of a grid, and normalise. It gives the same numbers.

ticks = np.linspace(-6, 6, 301)
grid = np.stack(np.meshgrid(ticks, ticks), axis=-1)
prior_density = multivariate_normal(prior.mean).pdf(grid)
likelihood = norm(grid @ A[0], 0.5).pdf(y[0])
product = prior_density * likelihood

points, weights = grid.reshape(-1, 2), product.ravel()
covariance = np.cov(points.T, aweights=weights, ddof=0)
print("mean", weights @ points / weights.sum(), "covariance", covariance.ravel())

# %%
# The shading below is the grid's, and the ellipses are the theorem's, at one and
# two standard deviations. The likelihood is a ridge, since the measurement says
# nothing about :math:`x_1 - x_2`. Along the ridge the posterior is as wide as the
# prior. Across it the precision has gone from 1 to 9, and the mean has moved 8/9 of
# the way to the ridge.


def outline(law, ax, **style):
    offsets = grid - law.mean
    distance = np.sqrt(np.sum(offsets @ law.precision * offsets, axis=-1))
    ax.contour(ticks, ticks, distance, [1, 2], linewidths=1.2, **style)
    ax.set(xlim=(-3, 3), ylim=(-3, 3), xlabel="$x_1$", ylabel="$x_2$", aspect=1)


posterior = MultivariateNormal(mean, precision)
panels = {"prior": prior_density, "likelihood": likelihood, "posterior": product}
axes = plt.subplots(1, 3, figsize=(8, 2.9), layout="constrained")[1]
for (title, density), ax in zip(panels.items(), axes, strict=True):
    ax.pcolormesh(ticks, ticks, density, cmap="Blues")
    ax.set(xlim=(-3, 3), ylim=(-3, 3), xlabel="$x_1$", ylabel="$x_2$", aspect=1)
    ax.set_title(title)
outline(prior, axes[0], colors="C1")
outline(posterior, axes[2], colors="C1")
plt.show()

# %%
# Two measurements
# ----------------
# Now also measure :math:`x_1 - x_2`, and read 1. We can take the first posterior as
# the new prior, or *stack* both measurements in one :math:`A`. The results agree,
# because both add the same precisions. :func:`~bayesdict.core.theorem_1` is the two
# lines above, with an offset :math:`b`. The dotted lines are the two readings.
#
# *Adding* the measurements is another matter. Their sum is :math:`2 x_1` plus noise
# of precision 2, and has lost all that was known about :math:`x_2`. So whenever
# several rows measure one unknown, stack them.

A2, y2 = np.array([[1.0, -1.0]]), np.array([1.0])
laws = {
    "one, then the other": theorem_1(posterior, A2, 0, P, y2),
    "stacked": theorem_1(prior, np.r_[A, A2], 0, 4 * np.eye(2), np.r_[y, y2]),
    "added": theorem_1(prior, A + A2, 0, P / 2, y + y2),
}
axes = plt.subplots(1, 3, figsize=(8, 2.9), layout="constrained")[1]
for (title, law), ax in zip(laws.items(), axes, strict=True):
    print(f"{title:20} mean {law.mean}  precision {law.precision.ravel()}")
    outline(law, ax, colors="C0")
    ax.plot(ticks, 2 - ticks, "k:", ticks, ticks - 1, "k:", lw=1)
    ax.set_title(title)
plt.show()

# %%
# One unknown at a time
# ---------------------
# Go back to the first measurement, and pretend that we can handle only one unknown.
# Given :math:`x_2`, the *residual* :math:`y - x_2` measures :math:`x_1`, so the
# theorem gives the conditional of :math:`x_1`. Drawing each unknown in turn from
# its conditional is :doc:`Gibbs sampling </background/gibbs>`.


def gibbs(noise_precision, n_sweeps, rng):
    x, path, p = np.array([-1.5, -1.0]), [], 1 + noise_precision
    for j in [0, 1] * n_sweeps:
        path.append(x.copy())
        residual = y[0] - x[1 - j]
        x[j] = Normal(noise_precision * residual / p, p).draw(rng)
    return np.array(path)


rng = np.random.default_rng(SEED)
axes = plt.subplots(1, 2, figsize=(7, 3.5), layout="constrained")[1]
for noise_precision, ax in zip([4, 100], axes, strict=True):
    exact = theorem_1(prior, A, 0, np.array([[noise_precision]]), y)
    path = gibbs(noise_precision, 20_000, rng)
    outline(exact, ax, colors="C1")
    ax.plot(*path[:41].T, ".-", ms=3, lw=0.8)
    ax.set(title=f"20 sweeps, noise precision {noise_precision}", xlim=(-2, 4))
    ax.set_ylim(-3, 3.5)
    x1 = path[1000::2, 0]
    rho = noise_precision / (1 + noise_precision)
    print(
        f"precision {noise_precision:3}: mean of x1 {x1.mean():.2f} "
        f"(exact {exact.mean[0]:.2f}), correlation between sweeps "
        f"{np.corrcoef(x1[1:], x1[:-1])[0, 1]:.3f} (exact {rho**2:.3f})"
    )
plt.show()

# %%
# Both chains have the right distribution, but the second crawls. With the noise
# precision :math:`P`, each step keeps the share :math:`\rho = P / (1 + P)` of the
# other unknown's distance from its mean, so successive sweeps have the correlation
# :math:`\rho^2`. At :math:`P = 100`, our 20,000 sweeps fix the mean only to about
# ±0.05. Some 200 draws of both at once, from the theorem, would do as well.
# *Precise data make a Gibbs sampler slow*. A :ref:`block <blocking>` is the cure.
#
# Something to try
# ----------------
# - Let the second reading measure :math:`x_1` alone. Predict the shape of the
#   posterior before you draw it.
# - Set the noise precision to 10,000. By :math:`\rho^2` and :eq:`gibbs-ess`, how
#   many sweeps are then worth one independent draw?
