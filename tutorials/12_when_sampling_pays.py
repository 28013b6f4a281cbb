"""
When sampling pays
==================

A dictionary is a model of the rows, so it ought to classify by Bayes' rule. This
tutorial shows JBDC's dictionary failing at that, repairs it, and then asks what the
Gibbs sampler adds to its own starting point. :doc:`/class-dictionaries` has the
mathematics.
"""

from collections import deque

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import CenteredNorm
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

from bayesdict import BetaProcessClassifier, jbdc
from bayesdict.bpfa.conditionals import class_score

SEED = 0
plt.style.use("tableau-colorblind10")
X, y = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(
    normalize(X), y, train_size=600, stratify=y, random_state=SEED
)
control = jbdc.NoDictionaryControl(random_state=SEED).fit(X, y)
control_accuracy = control.score(X_test, y_test)
print(f"one Gaussian for each class, and no dictionary: {control_accuracy:.1%}")

# %%
# JBDC's own Bayes rule
# ---------------------
# Run JBDC with 80 atoms. Then score each test digit under each class by
# :eq:`bpfa-score`, a lower bound on :math:`\ln p(x \mid c)`. All classes have the
# same atoms. They differ only in :math:`\pi`, how often they use each, and in one
# precision.

chain = jbdc.sample(X, y, 80, n_sweeps=50, scheme="collapsed", seed=SEED)
(state,) = deque(chain, maxlen=1)
scores = [
    class_score(X_test, state.phi, logit_pi, lambda_s, state.lambda_y)[0]
    for logit_pi, lambda_s in zip(state.logit_pi, state.lambda_s, strict=True)
]
print(f"80 shared atoms: {np.mean(np.argmax(scores, axis=0) == y_test):.1%}")

# %%
# That is far behind the control. The left picture says why: the busiest atoms are
# used by most classes. On the right is the mean weight that each class gives an
# atom when it uses it. The classes differ in those signs and sizes, but the prior
# gives every weight a mean of zero, so the rule cannot see them.

counts = np.array([state.z[y == c].sum(axis=0) for c in range(10)])
totals = np.array([state.s[y == c].sum(axis=0) for c in range(10)])
busiest = np.argsort(-counts.sum(axis=0))[:30]
shares, means = counts / np.bincount(y)[:, None], totals / counts.clip(1)
reach = np.quantile(np.abs(means[:, busiest]), 0.98)
figure, (left, right) = plt.subplots(1, 2, figsize=(7, 2.6), layout="constrained")
figure.colorbar(left.imshow(shares[:, busiest], "Blues", aspect="auto"))
weights = right.imshow(
    means[:, busiest], "RdBu_r", aspect="auto", clim=(-reach, reach)
)
figure.colorbar(weights)
left.set(title="share of rows that use it", xlabel="atom", ylabel="digit")
right.set(title="its mean weight", xlabel="atom")
plt.show()

# %%
# The repair
# ----------
# Spend the same 80 atoms as 8 for each class. Now a class is its atoms, and the
# same score tells the classes apart. The estimator also centres the rows and
# appends a constant, :eq:`bpfa-embedding`. We fix the choices that it would
# otherwise make, so that only the dictionary changes below.


def fitted(n_atoms, n_sweeps):
    model = BetaProcessClassifier(n_atoms, n_sweeps, n_chains=1, random_state=SEED)
    return model.set_params(scaling="none", whitening=0, noise_cap=10).fit(X, y)


start, model = fitted(8, n_sweeps=0), fitted(8, n_sweeps=16)
print(f"8 atoms for each class: {model.score(X_test, y_test):.1%}")
print(f"the same at sweep 0:    {start.score(X_test, y_test):.1%}")

# %%
# At sweep 0 the atoms are eight random images of the digit. The chain turns them
# into parts that work together: each row now uses several, so the :math:`\pi` add
# up to more than 1. Here are the atoms of the digit 4, each under its :math:`\pi`,
# with the centring undone.

figure, axes = plt.subplots(2, 8, figsize=(7, 2.4), layout="constrained")
for row, each, name in zip(
    axes, (start, model), ("sweep 0", "sweep 16"), strict=True
):
    draw = {key: values[0, -1] for key, values in each.draws_.items()}
    atoms = draw["components"][4] + np.outer(draw["constants"][4], each.mean_)
    pi = draw["pi"][4]
    for ax, k in zip(row, np.argsort(-pi), strict=True):
        ax.imshow(atoms[k].reshape(8, 8), "RdBu_r", norm=CenteredNorm())
        ax.set(title=f"{pi[k]:.2f}", xticks=[], yticks=[])
    row[0].set_ylabel(name)
plt.show()

# %%
# Accuracy against the dictionary's size
# --------------------------------------
# A fair rival for :math:`K` atoms is the nearest of :math:`K` k-means centres. Each
# class has about 60 rows, so at the last size every row is an atom.


def k_means(n_centres):
    finder = KMeans(n_init=1, random_state=SEED)
    classes = [X[y == c] for c in range(10)]
    centres = [
        finder.set_params(n_clusters=min(n_centres, len(x))).fit(x).cluster_centers_
        for x in classes
    ]
    labels = np.repeat(range(10), list(map(len, centres)))
    return KNeighborsClassifier(1).fit(np.vstack(centres), labels)


sizes = [2, 4, 8, 16, 64]
entrants = {
    "16 sweeps": [fitted(size, 16) for size in sizes],
    "sweep 0": [fitted(size, 0) for size in sizes],
    "k-means": [k_means(size) for size in sizes],
}
figure, ax = plt.subplots(figsize=(6, 3.4), layout="constrained")
print(f"{'atoms a class':14}", *(f"{size:5}" for size in sizes))
for (name, models), marker in zip(entrants.items(), "os^", strict=True):
    accuracies = [100 * each.score(X_test, y_test) for each in models]
    print(f"{name:14}", *(f"{each:5.1f}" for each in accuracies))
    ax.semilogx(sizes, accuracies, marker=marker, label=name, base=2)
ax.axhline(100 * control_accuracy, color="black", linestyle=":", label="control")
ax.set(xlabel="atoms for each class", ylabel="test accuracy, %")
ax.set_xticks(sizes, sizes)
ax.legend()
plt.show()

# %%
# Sampling pays when the dictionary is small: a few random rows are a poor summary
# of a class, and the chain finds a good one. With an atom for each row there is
# nothing left to summarise, and the accuracy is the rule's, not the chain's. So
# report sweep 0 beside any result of a sampler. :doc:`/accuracy` does that on eight
# data sets.
#
# Something to try
# ----------------
# - Train on 100 digits in place of 600. At what size of dictionary does sampling
#   stop paying now?
