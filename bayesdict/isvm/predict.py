"""Prediction from one mixture of classifiers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayesdict.core.arrays import Floats, Integers
from bayesdict.isvm.families import Family
from bayesdict.isvm.model import Partition, State, class_scores

# From each row's class scores to its class probabilities.
Link = Callable[[Floats], Floats]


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
        energies = family.energy(X, self.mu)
        if hard:
            nearest = energies.argmin(axis=1)
            return (nearest[:, None] == np.arange(len(self.mu))).astype(float)
        return softmax(np.log(self.sizes) - self.sharpness * energies, axis=1)

    def probabilities(self, gate: Floats, U: Floats, link: Link) -> Floats:
        """Each cluster's class probabilities, mixed by the gate: :eq:`isvm-prediction`."""
        total = np.zeros((len(U), max(self.eta.shape[1], 2)))
        for weights, eta in zip(gate.T, self.eta, strict=True):
            near = np.flatnonzero(weights > 1e-17)
            total[near] += weights[near, None] * link(class_scores(U[near], eta))
        return total


def label_probabilities(scores: Floats, c: float, margin: float) -> Floats:
    """φ(y | η) for every class y, divided by their sum: :eq:`isvm-prediction`."""
    runner_up, best = np.partition(scores, -2, axis=1)[:, -2:].T
    rival = np.where(scores == best[:, None], runner_up[:, None], best[:, None])
    losses = np.maximum(rival + margin - scores, 0)
    return softmax(-2 * c * losses, axis=1)
