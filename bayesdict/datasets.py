"""Synthetic problems for the infinite SVM, and a planted dictionary for JBDC.

The two Synth sets and the cluster-count problem are reconstructions: the poster names
its synthetic sets but not how they were drawn, so figures on these are not directly comparable with
its own. In those, cluster k = 1, 2, … has the centre (k, …, k) in 10 dimensions and weights
w_k ~ N(0, I). A row is its centre plus noise e, and its label is 1 with probability
logistic(w_k · e).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_count
from bayesdict.core.noise import as_seed

__all__ = [
    "Planted",
    "Synthetic",
    "make_cluster_count_problem",
    "make_hidden_rules",
    "make_local_rules",
    "make_planted_dictionary",
    "make_simulation_1",
    "make_simulation_2",
    "make_synth_1",
    "make_synth_2",
]

N_FEATURES = 10


class Synthetic(NamedTuple):
    """Rows in random order, with the truth behind them."""

    X: Floats  #: The rows.
    y: Integers  #: Their labels, 0 or 1.
    clusters: Integers  #: Their clusters, numbered from 0.
    probabilities: Floats  #: The true chance that each label is 1.


class Planted(NamedTuple):
    """Rows that are made of a few atoms each, with the truth behind them."""

    X: Floats  #: The rows.
    y: Integers  #: Their labels, 0, 1 or 2.
    atoms: Floats  #: The dictionary, with an atom of unit length in each row.
    codes: Floats  #: The weight of each atom in each row, mostly 0.


def make_synth_1(n_rows: int = 1000, random_state: Any = None) -> Synthetic:
    """A reconstruction of Synth I: at most 10 clusters from a CRP(1), with e ~ N(0, I/4)."""
    rng = np.random.default_rng(as_seed(random_state))
    return _fill(_restaurant(n_rows, 1.0, 10, rng), lambda size: rng.normal(0, 0.5, size), rng)


def make_synth_2(n_rows: int = 10_000, random_state: Any = None) -> Synthetic:
    """A reconstruction of Synth II: 10 equal clusters, with e uniform on [−½, ½]."""
    rng = np.random.default_rng(as_seed(random_state))
    clusters = np.arange(check_count("n_rows", n_rows, 1)) % 10
    return _fill(clusters, lambda size: rng.uniform(-0.5, 0.5, size), rng)


def make_cluster_count_problem(n_rows: int, random_state: Any = None) -> Synthetic:
    """A reconstruction of the K₀ table's data: Synth I with an uncapped CRP(1.5)."""
    rng = np.random.default_rng(as_seed(random_state))
    return _fill(_restaurant(n_rows, 1.5, n_rows, rng), lambda size: rng.normal(0, 0.5, size), rng)


def make_local_rules(n_rows: int = 400, random_state: Any = None) -> Synthetic:
    """A problem to look at: four round clusters in the plane, each cut by a line of its own."""
    rng = np.random.default_rng(as_seed(random_state))
    clusters = rng.permutation(np.arange(check_count("n_rows", n_rows, 1)) % 4)
    centres = np.array([[-3.5, -3], [-2.5, 4], [4, 3], [3, -4]])
    weights = np.array([[7, 4], [-2, -8], [-7, 4], [5, 6]])
    return _label(centres, weights, clusters, rng.standard_normal((n_rows, 2)), rng)


def make_hidden_rules(
    n_rows: int = 1000, random_state: Any = None, *, n_features: int = N_FEATURES
) -> Synthetic:
    """Two clusters that only the labels reveal: the halves of one round cloud, x ~ N(0, I).

    The sign of the first column gives the cluster. The label is 1 where the second column has the
    same sign, so the halves follow opposite linear rules. The other columns are noise.
    """
    rng = np.random.default_rng(as_seed(random_state))
    shape = check_count("n_rows", n_rows, 1), check_count("n_features", n_features, 2)
    X = rng.standard_normal(shape)
    y = (X[:, 0] * X[:, 1] > 0).astype(np.intp)
    return Synthetic(X, y, (X[:, 0] > 0).astype(np.intp), y.astype(float))


def make_simulation_1(n_rows: int = 2000, random_state: Any = None) -> tuple[Floats, Integers]:
    """Shahbaba and Neal's first simulation, as X and y: two clusters, five columns, four classes.

    Each cluster has its own means, variances and linear rule. The label is the class with the
    largest score after a little noise, as in their program. Their text draws it from the logit
    instead, which makes a harder problem than their figures show.
    """
    rng = np.random.default_rng(as_seed(random_state))
    clusters = rng.permutation(np.arange(check_count("n_rows", n_rows, 1)) % 2)
    means = rng.standard_normal((2, 5))
    spreads = rng.lognormal(0, 1, (2, 5))  # So ln σ² ~ N(0, 2²), and likewise ln ν².
    nu = rng.lognormal(0, 1, (2, 1, 1))
    slopes = nu * rng.standard_normal((2, 4, 5))
    intercepts = rng.normal(0, 0.1, (2, 4))
    X = rng.normal(means[clusters], spreads[clusters])
    scores = intercepts[clusters] + np.sum(slopes[clusters] * X[:, None], axis=2)
    return X, rng.normal(scores, 0.05).argmax(axis=1)


def make_simulation_2(n_rows: int = 2000, random_state: Any = None) -> tuple[Floats, Integers]:
    """Shahbaba and Neal's second simulation, as X and y: a smooth, curved rule, and no clusters.

    The rows are uniform on (0, 5)³, and there are two classes.
    """
    rng = np.random.default_rng(as_seed(random_state))
    a1, a2, a3 = rng.normal(1, 0.5, 3)
    X = rng.uniform(0, 5, (check_count("n_rows", n_rows, 1), 3))
    x1, x2, x3 = X.T
    score = a1 * np.sin(x1**1.04 + 1.2) + x1 * np.cos(a2 * x2 + 0.7) + a3 * x3 - 2
    return X, (rng.random(n_rows) < expit(-score)).astype(np.intp)


def make_planted_dictionary(
    n_rows: int = 300, random_state: Any = None, *, n_atoms: int = 12, n_features: int = 24
) -> Planted:
    """Rows of about unit length, each the sum of 2 or 3 atoms and noise of a tenth of that length.

    Row i is of class i mod 3, and so is atom k of class k mod 3. A row takes two atoms of its own
    class, and half of the rows take one of another class too. The weights are N(0, 1/2.5).
    """
    rng = np.random.default_rng(as_seed(random_state))
    y = np.arange(check_count("n_rows", n_rows, 1)) % 3
    shape = check_count("n_atoms", n_atoms, 6), check_count("n_features", n_features, 2)
    atoms = rng.standard_normal(shape)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    z = np.zeros((n_rows, n_atoms), dtype=bool)
    for i, label in enumerate(y):
        is_own = np.arange(n_atoms) % 3 == label
        z[i, rng.choice(np.flatnonzero(is_own), 2, replace=False)] = True
        z[i, rng.choice(np.flatnonzero(~is_own))] = rng.random() < 0.5
    codes = z * rng.normal(0, 2.5**-0.5, z.shape)
    X = rng.normal(codes @ atoms, 0.1 / n_features**0.5)
    return Planted(X, y, atoms, codes)


def _restaurant(n_rows: int, alpha: float, most_clusters: int, rng: Generator) -> Integers:
    clusters, n_clusters = np.empty(check_count("n_rows", n_rows, 1), dtype=np.intp), 0
    for i, u in enumerate(rng.random(n_rows)):
        # Joining a random earlier row is joining a cluster in proportion to its size.
        neighbour = int(u * (i + alpha * (n_clusters < most_clusters)))
        clusters[i] = clusters[neighbour] if neighbour < i else n_clusters
        n_clusters += neighbour >= i
    return clusters


def _fill(clusters: Integers, draw_noise: Callable[[Any], Floats], rng: Generator) -> Synthetic:
    clusters = rng.permutation(clusters)
    weights = rng.standard_normal((clusters.max() + 1, N_FEATURES))
    centres = np.arange(1.0, len(weights) + 1)[:, None]
    return _label(centres, weights, clusters, draw_noise((len(clusters), N_FEATURES)), rng)


def _label(
    centres: Floats, weights: Floats, clusters: Integers, e: Floats, rng: Generator
) -> Synthetic:
    probabilities = expit(np.sum(weights[clusters] * e, axis=1))
    y = (rng.random(len(clusters)) < probabilities).astype(np.intp)
    return Synthetic(centres[clusters] + e, y, clusters, probabilities)
