r"""
A Dirichlet process mixture, by hand
====================================

Given some points in the plane, which belong together, and how many groups are
there? We write a Gibbs sampler for :eq:`dp-mixture` in plain NumPy, and check it in
two ways. Then we shrink its noise until it stops being random, and find that it has
become DP-means. :doc:`/background/dirichlet-process` has the theory.
"""

from functools import partial
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import gammaln
from scipy.stats import multivariate_normal

from bayesdict import verify
from bayesdict.plots import plot_co_clustering

SEED = 0
rng = np.random.default_rng(SEED)

# %%
# The model
# ---------
# The restaurant seats the rows. Each cluster has a mean, and its rows scatter
# around that:
#
# .. math::
#
#    \mu_k \sim \mathcal{N}(0, B I), \qquad
#    x_i \sim \mathcal{N}(\mu_{z_i}, \sigma^2 I).
#
# We fix :math:`\alpha`, :math:`B` and :math:`\sigma^2`, so the state is :math:`z`
# and the means. Write the simulator first. It states the model with no algebra that
# could go wrong, and so it can judge the sampler later.


class Model(NamedTuple):
    log_alpha: float  # A logarithm, because α will become too small for a float.
    B: float
    variance: float


def simulate(rng, model, n_rows):
    z = np.zeros(n_rows, dtype=int)
    for i in range(1, n_rows):
        weights = np.append(np.bincount(z[:i]), np.exp(model.log_alpha))
        z[i] = rng.choice(len(weights), p=weights / weights.sum())
    mu = rng.normal(0, np.sqrt(model.B), (z.max() + 1, 2))
    return {"z": z, "mu": mu}, rng.normal(mu[z], np.sqrt(model.variance))


# %%
# Our data are four groups of unequal sizes. Two of them touch.

centres, sizes = np.array([[-5, 3], [5, 4], [-1, -5], [3, -4]]), [40, 15, 30, 25]
true_z = np.repeat(range(4), sizes)
X = rng.normal(centres[true_z])
model = Model(log_alpha=0, B=25, variance=1)


def show(z, ax, title):
    for k in range(z.max() + 1):
        ax.plot(*X[z == k].T, "osD^v<>"[k % 7], color=f"C{k}", ms=4)
    ax.set(title=f"{title}: K = {z.max() + 1}", xticks=[], yticks=[], aspect=1)


# %%
# Step 1: the means
# -----------------
# A cluster's :math:`n_k` rows, whose sum is :math:`S_k`, are repeated measurements
# of its mean. By Theorem 1, :eq:`theorem-1`, their precisions add to the prior's:
#
# .. math::
#
#    \mu_k \mid \text{rest} \sim \mathcal{N}\Bigl(\frac{S_k}{\sigma^2 p},
#    \frac{I}{p}\Bigr), \qquad p = \frac{1}{B} + \frac{n_k}{\sigma^2}.


def draw_mean(rows, rng, model):
    p = 1 / model.B + len(rows) / model.variance
    return rng.normal(rows.sum(axis=0) / (model.variance * p), p**-0.5)


def draw_means(state, X, rng, model):
    z = state["z"]
    means = [draw_mean(X[z == k], rng, model) for k in range(z.max() + 1)]
    return {"z": z, "mu": np.array(means)}


# %%
# Step 2: the clusters
# --------------------
# Each row in turn is seated again by :eq:`dp-assignment`. An old cluster has the
# weight :math:`n_k\, \mathcal{N}(x_i \mid \mu_k, \sigma^2 I)`. In a new one the row
# is an unknown mean plus independent noise, so the two variances add, and the
# weight is :math:`\alpha\, \mathcal{N}(x_i \mid 0, (B + \sigma^2) I)`.
#
# The bookkeeping is where most mistakes are made. The row must not count itself. If
# it was alone, its cluster must go, and we close the gap in the numbers. If it
# opens a cluster, that needs a mean at once, before the next row looks at it.


def log_normal(x, mean, variance):
    squares = (x - mean) ** 2 / variance
    return -np.sum(squares + np.log(2 * np.pi * variance), axis=-1) / 2


def take_out(i, z, mu):
    """z with −1 for row i, and the means of the clusters that still have rows."""
    z, k = z.copy(), z[i]
    z[i] = -1
    if k in z:
        return z, mu
    return z - (z > k), np.delete(mu, k, axis=0)


def log_weights(x, sizes, mu, model):
    old = np.log(sizes) + log_normal(x, mu, model.variance)
    new = model.log_alpha + log_normal(x, 0, model.B + model.variance)
    return np.append(old, new)


def draw_clusters(state, X, rng, model, log_weights=log_weights):
    z, mu = state["z"], state["mu"]
    for i, x in enumerate(X):
        z, mu = take_out(i, z, mu)
        options = log_weights(x, np.bincount(z[z >= 0]), mu, model)
        # Less their largest, the weights cannot all round to 0.
        running = np.exp(options - options.max()).cumsum()
        z[i] = running.searchsorted(rng.random() * running[-1])
        if z[i] == len(mu):
            mu = np.vstack([mu, draw_mean(X[[i]], rng, model)])
    return {"z": z, "mu": mu}


def sweep(z, rng, X, model):
    """The means are drawn first, so only z has to be carried between sweeps."""
    return draw_clusters(draw_means({"z": z}, X, rng, model), X, rng, model)["z"]


# %%
# That is the whole sampler: Algorithm 2 of [Neal2000]_.
#
# Run it
# ------
# Start one chain with all the rows together, and one with each row alone. They soon
# agree. The clusters' numbers mean nothing from one draw to the next, so we
# summarise by what does not depend on them: how often two rows are together.

starts = {"together": np.zeros(len(X), dtype=int), "alone": np.arange(len(X))}
chains = {name: [z] for name, z in starts.items()}
for chain in chains.values():
    for _ in range(120):
        chain.append(sweep(chain[-1], rng, X, model))
draws = np.vstack([chain[61:] for chain in chains.values()])

layout = [["trace", "trace"], ["draw", "pairs"]]
axes = plt.subplot_mosaic(
    layout, figsize=(7.5, 5.6), height_ratios=[2, 3], layout="constrained"
)[1]
for name, chain in chains.items():
    axes["trace"].plot(np.max(chain, axis=1) + 1, label=f"from {name}")
axes["trace"].set(
    xlabel="sweep", ylabel="clusters", ylim=(0, 15), yticks=[1, 4, 8, 12]
)
axes["trace"].legend(ncols=2)
show(draws[-1], axes["draw"], "the last draw")
plot_co_clustering(draws, axes["pairs"])
plt.show()

large = [np.sum(np.bincount(z) >= 10) for z in draws]
print(f"clusters in a draw: {np.mean(draws.max(axis=1) + 1):.1f} on average,")
print(f"of which {np.mean(large):.1f} have ten rows or more")

# %%
# The four groups are there, and many draws add a small cluster or two. That is no
# fault of the sampler: it is what this posterior believes [Miller2013]_.
#
# Is it right?
# ------------
# Good pictures prove little, since well-separated groups survive most mistakes. So
# test on a problem where the data are weak, and every factor matters: three rows,
# with more noise than signal. No setting should be 1, which would hide a missing
# factor or a forgotten square root.
#
# **Each step alone.** The simulator gives a state and data from the joint
# distribution. By :eq:`gibbs-invariance`, a right step must leave that distribution
# as it is. :func:`~bayesdict.verify.check_sampler` tries each step on many such
# draws, and looks for any quantity that shifts.

small = Model(log_alpha=np.log(1.5), B=0.8, variance=1.4)
steps = {
    "means": partial(draw_means, model=small),
    "clusters": partial(draw_clusters, model=small),
}
tiny_problem = partial(simulate, model=small, n_rows=3)
print(verify.check_sampler(tiny_problem, steps, seed=SEED))

# %%
# A check is worth little until we have seen it fail. Here is a common slip: the new
# cluster's weight leaves out the noise, and has :math:`B` for :math:`B + \sigma^2`.
# On our 110 rows, with :math:`B = 25`, that would be very hard to see.


def slipped(x, sizes, mu, model):
    options = log_weights(x, sizes, mu, model)
    options[-1] = model.log_alpha + log_normal(x, 0, model.B)
    return options


wrong = {"clusters": partial(draw_clusters, model=small, log_weights=slipped)}
print(verify.check_sampler(tiny_problem, wrong, seed=SEED))

# %%
# The report says which way things moved. The slip makes a new cluster too unlikely
# for a row that is far out, so such rows stay with means that do not suit them.
#
# **The whole chain.** Invariance does not show that the chain can
# :ref:`get everywhere <irreducibility>`. But four rows have only 15 partitions, so
# we can compute the exact posterior, and compare a chain's visits with it.
#
# A partition's prior is :eq:`dp-partition`. For its likelihood, integrate the means
# out. In one column, two rows of a cluster share their mean, and so have the
# covariance :math:`B`. Rows of different clusters have none, and each row adds its
# own :math:`\sigma^2`. This uses none of the sampler's formulas.

few = np.array([[-1.0, 0.3], [-0.4, 0.9], [0.8, -0.2], [1.7, 0.4]])


def log_joint(z):
    sizes = np.bincount(z)
    covariance = small.B * (z[:, None] == z) + small.variance * np.eye(len(z))
    likelihood = multivariate_normal(cov=covariance).logpdf(few.T).sum()
    return np.sum(small.log_alpha + gammaln(sizes)) + likelihood


step = partial(sweep, X=few, model=small)
print(verify.check_partitions(log_joint, step, len(few), 3000, seed=SEED))

# %%
# Shrink the noise
# ----------------
# Now set :math:`\sigma^2 = 1/\beta`, and let :math:`\beta` grow. No old cluster
# would then be near enough, and every row would sit alone. So we also make new
# clusters dearer, with :math:`\alpha = e^{-\beta\lambda}` for some fixed
# :math:`\lambda`. In :math:`d` dimensions, the two log-weights over :math:`-\beta`
# become
#
# .. math::
#
#    \text{old:} \quad & \tfrac12 \lVert x_i - \mu_k \rVert^2
#      - \frac{\ln n_k + \frac{d}{2} \ln (\beta / 2\pi)}{\beta} \\
#      & \to\; \tfrac12 \lVert x_i - \mu_k \rVert^2, \\
#    \text{new:} \quad & \lambda
#      - \frac{\ln \mathcal{N}(x_i \mid 0, (B + 1/\beta) I)}{\beta} \;\to\; \lambda.
#
# Call these limits *costs*. Each weight is about :math:`e^{-\beta \times
# \text{cost}}`, so the cheapest option takes all the probability. In step 1,
# :math:`p` grows without limit, and the draw becomes the average :math:`S_k / n_k`.
# Nothing random is left. This is DP-means [Kulis2012]_: k-means, in which a row
# that is far from every centre starts its own.


def dp_means_round(z, X, penalty):
    mu = np.array([X[z == k].mean(axis=0) for k in range(z.max() + 1)])
    for i, x in enumerate(X):
        z, mu = take_out(i, z, mu)
        z[i] = np.argmin([*np.sum((x - mu) ** 2, axis=1) / 2, penalty])
        if z[i] == len(mu):
            mu = np.vstack([mu, x])
    return z


# %%
# Each choice minimises the same total, the sum of the rows' costs plus
# :math:`\lambda` for each cluster:
#
# .. math::
#
#    J = \tfrac12 \sum_i \lVert x_i - \mu_{z_i} \rVert^2 + \lambda K.
#
# So :math:`J` never rises. Run DP-means beside the *unchanged* sampler, from the
# same start. At a large enough :math:`\beta` they agree on every row of every
# sweep.


def objective(z, penalty):
    clusters = [X[z == k] for k in range(z.max() + 1)]
    return sum(
        np.sum((rows - rows.mean(0)) ** 2) / 2 + penalty for rows in clusters
    )


def path(step, n_rounds=8):
    states = [starts["together"]]
    for _ in range(n_rounds):
        states.append(step(states[-1]))
    return np.array(states)


PENALTY = 8
paths = {"DP-means": path(partial(dp_means_round, X=X, penalty=PENALTY))}
for beta in 0.2, 1, 1e6:
    sharp = Model(-beta * PENALTY, model.B, 1 / beta)
    paths[f"β = {beta:g}"] = path(partial(sweep, rng=rng, X=X, model=sharp))

axes = plt.subplots(1, 4, figsize=(9, 2.5), layout="constrained")[1]
for (name, states), ax in zip(paths.items(), np.roll(axes, 1), strict=True):
    show(states[-1], ax, name)
    costs = (f"{objective(z, PENALTY):5.0f}" for z in states)
    same = np.array_equal(states, paths["DP-means"])
    print(f"{name:10} J =", *costs, " the same path" * same)
plt.show()

# %%
# What the limit loses
# --------------------
# DP-means gives one answer, and no measure of doubt. The restaurant's :math:`n_k`
# has dropped out, so a large cluster no longer attracts rows. And :math:`\lambda`
# now does the work of :math:`\alpha`, :math:`B` and :math:`\sigma^2` together: a
# row opens a cluster when no centre is within :math:`\sqrt{2\lambda}`. The count
# depends on that radius, and on the order of the rows.

penalties, orders = np.geomspace(1, 50, 12), [rng.permutation(X) for _ in range(5)]
ax = plt.subplots(figsize=(6, 3), layout="constrained")[1]
for rows in orders:
    ends = [
        path(partial(dp_means_round, X=rows, penalty=p), 4)[-1] for p in penalties
    ]
    ax.semilogx(penalties, np.max(ends, axis=1) + 1, "C0.-", alpha=0.5)
ax.axhline(len(centres), color="black", ls=":", label="the truth")
ax.set(xlabel=r"penalty $\lambda$", ylabel="clusters, for five orders")
ax.legend()
plt.show()

# %%
# :doc:`08_from_gibbs_to_m2dpm` gives each cluster a classifier, and takes the same
# limit.
#
# Something to try
# ----------------
# - Learn :math:`\sigma^2`, by a Gamma prior on its reciprocal. Add the step, and
#   extend the simulator to check it.
# - Move the two touching groups closer. At what distance does the posterior give up
#   on one of them?
