"""Prediction from a mixture of classifiers, and the estimator base that exposes its clusters."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import softmax

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_choice
from bayesdict.core.estimator import Classifier
from bayesdict.core.threads import serial_blas, thread_map
from bayesdict.isvm.families import FAMILIES, Family, Gaussian
from bayesdict.isvm.model import Data, Partition, class_scores
from bayesdict.isvm.start import Scaler, fit_scaler, with_constant

BATCH_ROWS = 4096
# From each row's class scores to its class probabilities.
Link = Callable[[Floats], Floats]


class Predictor(Protocol):
    """One draw or one fit, as an estimator uses it."""

    def gate(self, family: Family, X: Floats, hard: bool = False) -> Floats:
        """Each row's weight on each cluster."""

    def probabilities(self, gate: Floats, U: Floats, link: Link) -> Floats:
        """Each row's probability of each class."""


class Mixture(NamedTuple):
    """What prediction needs from one Gibbs draw or one M2DPM fit."""

    sizes: Integers
    mu: Floats
    eta: Floats
    sharpness: float  #: 1/σ² for Gibbs, s for M2DPM.

    @classmethod
    def of(cls, state: Partition, sharpness: float) -> "Mixture":
        """A copy of the state's parameters."""
        return cls(state.sizes, state.mu.copy(), state.eta.copy(), sharpness)

    def gate(self, family: Family, X: Floats, hard: bool = False) -> Floats:
        """Each row's weight on each cluster. It never sees a label: :eq:`isvm-prediction`."""
        affinity = family.affinity(X, self.mu)
        if hard:
            return (affinity.argmax(axis=1)[:, None] == np.arange(len(self.mu))).astype(float)
        return softmax(np.log(self.sizes) + self.sharpness * affinity, axis=1)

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
    return softmax(-2 * c * (rival + margin - scores).clip(0), axis=1)


class MixtureClassifier(Classifier):
    """Base of the mixtures of classifiers. A subclass sets the attributes below while it fits."""

    _family: Family
    _scaler: Scaler
    _mixtures: list[Predictor]  # Averaged by predict_proba.
    _shown: Predictor  # Described by the cluster attributes.
    _loss: tuple[float, float]  # c and ℓ.
    _hard_gate = False

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class for each row: :eq:`isvm-prediction`."""
        X, U = self._views(self._new_rows(X))

        def average(first: int) -> Floats:
            rows = slice(first, first + BATCH_ROWS)
            total = np.zeros((len(X[rows]), len(self.classes_)))
            for mixture in self._mixtures:
                gate = mixture.gate(self._family, X[rows], self._hard_gate)
                total += mixture.probabilities(gate, U[rows], self._link)
            return total / len(self._mixtures)

        with serial_blas():
            return np.vstack(thread_map(average, range(0, len(X), BATCH_ROWS), self._threads()))

    def predict_cluster(self, X: Any) -> Integers:
        """The cluster with the most weight in the gate of each row, numbered as in ``labels_``."""
        X = self._views(self._new_rows(X))[0]
        return self._shown.gate(self._family, X, self._hard_gate).argmax(axis=1)

    def _link(self, scores: Floats) -> Floats:
        return label_probabilities(scores, *self._loss)

    def _threads(self) -> int:
        return 1

    def _prepare(self, X: Floats, labels: Integers) -> Data:
        """Choose the scaling and the family's prior, and return the training data."""
        check_choice("family", self.family, FAMILIES)
        kind = FAMILIES[self.family]
        kind.check_support(X, getattr(self, "feature_names_in_", None))
        if self.scaling == "none" and np.abs(X).max() > 1e30:
            raise ValueError('X has values above 1e30, which is too large for scaling="none".')
        self._scaler = fit_scaler(X, self.scaling)
        self._family = kind.for_data(self._scaler.standardise(X) if kind is Gaussian else X)
        X, U = self._views(X.copy())  # A chain must not see the caller's later edits.
        return Data(X, labels, U)

    def _views(self, X: Floats) -> tuple[Floats, Floats]:
        """The rows as the gate sees them, and as the classifiers do."""
        self._family.check_support(X, getattr(self, "feature_names_in_", None))
        standardised = self._scaler.standardise(X)
        gated = standardised if isinstance(self._family, Gaussian) else X
        return gated, with_constant(standardised)

    def _describe(self, state: Partition, sharpness: float) -> None:
        """Set the cluster attributes from this state, in the units of X."""
        centre, spread = self._scaler
        self._shown = shown = Mixture.of(state, sharpness)
        self.labels_, self.n_clusters_ = state.z.copy(), len(shown.sizes)
        self.cluster_sizes_, self.cluster_centers_ = shown.sizes.copy(), shown.mu.copy()
        if isinstance(self._family, Gaussian):
            self.cluster_centers_ = centre + spread * shown.mu
        self.cluster_coef_ = shown.eta[..., :-1] / spread
        constant = np.sqrt(len(centre))
        self.cluster_intercept_ = constant * shown.eta[..., -1] - self.cluster_coef_ @ centre
