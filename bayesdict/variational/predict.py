"""Prediction by the classifier that is averaged over q."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayesdict.core.arrays import Floats, Integers
from bayesdict.isvm.families import Family
from bayesdict.isvm.model import class_scores
from bayesdict.isvm.predict import Link
from bayesdict.variational.expectations import expected_log_likelihoods
from bayesdict.variational.model import State
from bayesdict.variational.reference import expected_log_weights


class AveragedMixture(NamedTuple):
    """What prediction needs from one variational fit."""

    log_weights: Floats
    factors: Floats
    eta: Floats
    variance: float

    @classmethod
    def of(cls, state: State, clusters: Integers) -> "AveragedMixture":
        """A copy of the factors of these clusters."""
        log_weights = expected_log_weights(state.sticks)[clusters]
        return cls(log_weights, state.factors[clusters], state.eta[clusters], state.variance)

    def gate(self, family: Family, X: Floats, hard: bool = False) -> Floats:
        """The responsibilities of unlabelled rows, always soft: :eq:`variational-prediction`."""
        log_likelihoods = [
            expected_log_likelihoods(family, X, factor, self.variance) for factor in self.factors
        ]
        return softmax(self.log_weights + np.transpose(log_likelihoods), axis=1)

    def probabilities(self, gate: Floats, U: Floats, link: Link) -> Floats:
        """Average the scores, and then make them probabilities: :eq:`variational-prediction`."""
        scores = sum(
            r[:, None] * class_scores(U, eta) for r, eta in zip(gate.T, self.eta, strict=True)
        )
        return link(np.asarray(scores))
