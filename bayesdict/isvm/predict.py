"""Prediction from one mixture of classifiers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayesdict.core.arrays import Floats, Integers
from bayesdict.isvm.families import Family
from bayesdict.isvm.model import Partition, State, class_scores

# From each row's class scores to its class probabilities.
Link = Callable[[Floats], Floats]
# Mixtures are taken a block at a time, whose arrays hold about this many numbers.
BLOCK_NUMBERS = 2**17
NEGLIGIBLE = 1e-17  # A cluster with less of a row's gate is not asked about it.


class Mixture(NamedTuple):
    """What prediction needs from one Gibbs draw or one M2DPM fit."""

    sizes: Integers
    mu: Floats
    eta: Floats
    sharpness: float  #: 1/σ² for Gibbs, s for M2DPM.
    z: Integers | None = None  #: A draw's partition. Prediction does not use it.

    @classmethod
    def of(cls, state: Partition, sharpness: float) -> "Mixture":
        """A copy of the state's parameters."""
        return cls(state.sizes, state.mu.copy(), state.eta.copy(), sharpness)

    @classmethod
    def drawn(cls, state: State) -> "Mixture":
        """What a chain keeps of a state. Its z takes one byte a row, for up to 256 clusters."""
        z = state.z.astype(np.min_scalar_type(len(state.mu) - 1))
        return cls.of(state, 1 / state.variance)._replace(z=z)

    def gate(self, family: Family, X: Floats, hard: bool = False) -> Floats:
        """Each row's weight on each cluster. It never sees a label: :eq:`isvm-prediction`."""
        if hard:
            nearest = family.energy(X, self.mu).argmin(axis=1)
            return (nearest[:, None] == np.arange(len(self.mu))).astype(float)
        return soft_gates([self], family, X)


def soft_gates(mixtures: Sequence[Mixture], family: Family, X: Floats) -> Floats:
    """The gates of several mixtures, side by side: :eq:`isvm-prediction`."""
    counts = np.array([len(each.sizes) for each in mixtures])
    firsts = np.cumsum(counts) - counts
    sizes = np.concatenate([each.sizes for each in mixtures])
    sharpness = np.repeat([each.sharpness for each in mixtures], counts)
    energies = family.energy(X, np.concatenate([each.mu for each in mixtures]))
    logits = np.log(sizes) - sharpness * energies
    # A softmax over each mixture's own clusters.
    weights = np.exp(logits - np.maximum.reduceat(logits, firsts, axis=1).repeat(counts, axis=1))
    return weights / np.add.reduceat(weights, firsts, axis=1).repeat(counts, axis=1)


def summed_probabilities(
    mixtures: Sequence[Mixture],
    family: Family,
    X: Floats,
    U: Floats,
    link: Link,
    hard: bool = False,
) -> Floats:
    """Each cluster's class probabilities times its gate, added up: :eq:`isvm-prediction`."""
    largest = max(len(each.sizes) for each in mixtures) * mixtures[0].eta.shape[1]
    n_at_once = BLOCK_NUMBERS // (largest * (len(U) + U.shape[1]))
    mix = _mix_at_once if n_at_once else _mix_by_cluster
    size = max(n_at_once, 1)
    total = np.zeros((len(U), max(mixtures[0].eta.shape[1], 2)))
    for first in range(0, len(mixtures), size):
        block = mixtures[first : first + size]
        if hard:
            gate = np.hstack([each.gate(family, X, hard) for each in block])
        else:
            gate = soft_gates(block, family, X)
        total += mix(gate, U, np.concatenate([each.eta for each in block]), link)
    return total


def _mix_by_cluster(gate: Floats, U: Floats, eta: Floats, link: Link) -> Floats:
    total = np.zeros((len(U), max(eta.shape[1], 2)))
    for weights, own_eta in zip(gate.T, eta, strict=True):
        near = np.flatnonzero(weights > NEGLIGIBLE)
        # Stored class by class, because NumPy is slow to reduce along a short last axis.
        scores = np.asfortranarray(class_scores(U[near], own_eta))
        total[near] += weights[near, None] * link(scores)
    return total


def _mix_at_once(gate: Floats, U: Floats, eta: Floats, link: Link) -> Floats:
    """The same with no loop, for when the scores of all rows in all clusters are few."""
    near = np.flatnonzero(gate > NEGLIGIBLE)  # Pairs of a row and a cluster.
    every_score = U @ eta.transpose(1, 2, 0)  # Classes × rows × clusters.
    scores = every_score.reshape(-1, gate.size).take(near, axis=1)
    if len(scores) == 1:  # With two classes, the score of class 0 is held at 0.
        scores = np.vstack([np.zeros_like(scores), scores])
    weighted = link(scores.T).T * gate.take(near)
    rows = near // gate.shape[1]
    return np.transpose([np.bincount(rows, each, len(U)) for each in weighted])


def label_probabilities(scores: Floats, c: float, margin: float) -> Floats:
    """φ(y | η) for every class y, divided by their sum: :eq:`isvm-prediction`."""
    best = scores.max(axis=1, keepdims=True)
    leads_alone = scores == best
    leads_alone &= leads_alone.sum(axis=1, keepdims=True) == 1
    runner_up = np.where(leads_alone, -np.inf, scores).max(axis=1, keepdims=True)
    rival = np.where(leads_alone, runner_up, best)
    losses = np.maximum(rival + margin - scores, 0)
    return softmax(-2 * c * losses, axis=1)
