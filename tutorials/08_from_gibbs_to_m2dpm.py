r"""
From Gibbs-iSVM to M2DPM
========================

:doc:`11_a_dirichlet_process_mixture` turns a sampler into an optimiser. Does that
still work when each cluster also has an SVM [Cortes1995]_? We sharpen the whole
model by one number, :math:`\beta`. As that grows, Gibbs-iSVM's draws become the
choices of max-margin DP-means, M2DPM [Wang2014]_.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bayesdict import GibbsISVMClassifier, M2DPMClassifier, isvm, m2dpm
from bayesdict.baselines import DPSVMClassifier
from bayesdict.core import Categorical
from bayesdict.datasets import make_local_rules
from bayesdict.plots import plot_clusters, plot_co_clustering, plot_decision_regions

SEED = 0
plt.style.use("tableau-colorblind10")

# %%
# A Gaussian and an SVM at each table
# -----------------------------------
# These data are four round clusters, each cut by a line of its own. In
# :eq:`isvm-z`, a row weighs each cluster by its size, by how near its mean is, and
# by how well its SVM fits the row's label. On the left is one draw. On the right,
# :eq:`isvm-prediction` is averaged over many.

X, y, *_ = make_local_rules(120, random_state=SEED)
model = GibbsISVMClassifier(n_draws=10, random_state=SEED).fit(X, y)
left, right = plt.subplots(1, 2, figsize=(8.5, 4), layout="constrained")[1]
plot_clusters(model, X, y, left).set_title("one draw")
plot_decision_regions(model, X, y, right).set_title("the averaged prediction")
plt.show()

# %%
# Sharpening one conditional
# --------------------------
# Now fix M2DPM's settings, and build from them a Gibbs model for each
# :math:`\beta`:
#
# .. math::
#
#    \sigma^2 = 1 / (\beta s), \qquad c \to \beta c, \qquad
#    \nu^2 \to \nu^2 / \beta, \qquad \alpha = e^{-\beta\lambda}.
#
# Apart from terms that grow more slowly than :math:`\beta`, its log-density is
# :math:`-\beta J`, with the :math:`J` of :eq:`m2dpm-objective`.
#
# Offer a new row, which lies between the clusters, to a fitted partition. M2DPM
# gives each option a cost, :eq:`m2dpm-assignment`, and Gibbs gives it a chance. At
# a small :math:`\beta` the restaurant decides, by the clusters' sizes. At a large
# one the sizes count for nothing, and the cheapest option takes all.

data, family = isvm.Data(X, y), isvm.families.Gaussian.for_data(X)
settings = m2dpm.Settings(family, c=0.25, nu=2, gate_weight=1, penalty=14)
fit = m2dpm.minimise(data, settings)


def sharpened(beta):
    """The prior, σ² and ln α."""
    prior = isvm.Prior(family, c=beta * settings.c, nu=settings.nu / np.sqrt(beta))
    return prior, 1 / (beta * settings.gate_weight), -beta * settings.penalty


row, found = (np.array([1.0, 0.5]), np.array([1.0, 0.5, 1.0]), 1), fit.state
costs = m2dpm.reference.assignment_costs(*row, found.mu, found.eta, settings)
betas, chances = np.geomspace(0.01, 100, 50), []
for beta in betas:
    prior, variance, log_alpha = sharpened(beta)
    clusters = found.sizes, found.mu, found.eta
    weights = isvm.reference.assignment(*row, *clusters, 1, variance, prior)
    # α itself would round to 0, so it joins the last option as a logarithm.
    weights.log_weights[-1] += log_alpha
    chances.append(Categorical(weights.log_weights).probabilities)

ax = plt.subplots(figsize=(7, 3), layout="constrained")[1]
for k in np.argsort(costs):
    name, style = (f"cluster {k}", "-") if k < len(found.mu) else ("new", "k--")
    ax.semilogx(
        betas, np.array(chances)[:, k], style, label=f"{name}: {costs[k]:.1f}"
    )
ax.set(xlabel=r"$\beta$", ylabel="Gibbs's chance of each option")
ax.legend(title="M2DPM's cost", loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %%
# Sharpening the whole chain
# --------------------------
# Run a chain at each :math:`\beta`. Each picture shows how often two rows share a
# cluster. The blunt model is unsure, and the sharp one hardly moves.

betas, chains = 2.0 ** np.arange(-3, 5), {}
for beta in betas:
    prior, variance, log_alpha = sharpened(beta)
    states = isvm.sample(
        X, y, prior, 300, seed=SEED, alpha=np.exp(log_alpha), variance=variance
    )
    chains[beta] = list(states)[150:]

axes = plt.subplots(1, 2, figsize=(8.5, 3.4), layout="constrained")[1]
for beta, ax in zip([1 / 8, 16], axes, strict=True):
    plot_co_clustering([state.z for state in chains[beta]], ax)
    ax.set_title(rf"$\beta$ = {beta:g}")
plt.show()

# %%
# Score every draw by M2DPM's objective. As :math:`\beta` grows, :math:`J` falls to
# about the level that M2DPM reaches in a few rounds, or below it, and its spread
# shrinks.

means, spreads = [], []
for beta in betas[1:]:
    J = [m2dpm.objective(state, data, settings) for state in chains[beta]]
    K = np.mean([len(state.mu) for state in chains[beta]])
    means.append(np.mean(J))
    spreads.append(np.std(J))
    print(f"β = {beta:<5g} K = {K:.1f}   J = {means[-1]:.1f} ± {spreads[-1]:.1f}")
print(f"M2DPM     K = {len(found.mu)}     J = {fit.objectives[-1]:.1f}", end=" ")
print(f"after {len(fit.objectives)} rounds")

ax = plt.subplots(figsize=(6.5, 3.2), layout="constrained")[1]
ax.errorbar(betas[1:], means, spreads, fmt="o-", label="Gibbs: mean ± s.d.")
ax.axhline(fit.objectives[-1], color="C1", ls="--", label="M2DPM")
ax.set(xscale="log", xlabel=r"$\beta$", ylabel="objective $J$")
ax.legend()
plt.show()

# %%
# The two need not meet exactly. M2DPM stops at the first local minimum, while the
# chain's split-merge moves [Jain2007]_ can go on to a lower one. At
# :math:`\beta = 1`, where :math:`\sigma^2` is the truth, the count is four. The
# sharpest chains often cut a true cluster in two, and
# :ref:`exercise 27 <exercise-27>` asks why.
#
# What does the limit cost?
# -------------------------
# Here are both estimators, with three controls. DP+SVM clusters
# the rows first, without their labels, and then fits an SVM in each cluster.

entrants = {
    "Gibbs-iSVM": GibbsISVMClassifier(n_chains=1, random_state=SEED),
    "M2DPM": M2DPMClassifier(random_state=SEED),
    "DP+SVM": DPSVMClassifier(random_state=SEED),
    "RBF SVM": make_pipeline(StandardScaler(), SVC(C=100)),
    "linear SVM": SVC(kernel="linear"),
}
problems = [make_local_rules(1200, random_state=SEED + n) for n in range(3)]
print("test accuracy, %: mean, and range over three data sets")
for name, entrant in entrants.items():
    scores = [
        100 * entrant.fit(X[:200], y[:200]).score(X[200:], y[200:])
        for X, y, *_ in problems
    ]
    print(
        f"{name:11} {np.mean(scores):.1f}  ({min(scores):.1f} to {max(scores):.1f})"
    )

# %%
# One line cannot follow four rules, and the others all can, to within a few points
# of one another. The limit gives up the posterior's uncertainty, and little
# accuracy. These clusters show without their labels, so learning the clusters and
# the SVMs together gains little or nothing over DP+SVM.
#
# Something to try
# ----------------
# - Halve the penalty, and then double it. Does the sharpest chain still agree with
#   M2DPM on the number of clusters?
# - Compare the entrants on ``make_hidden_rules``, whose clusters show only through
#   their labels.
