"""The definition of the variational infinite SVM: its state and objective.

Tests use this file as their oracle, so it imports neither set of updates.
"""

from copy import deepcopy
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import digamma, xlogy

from bayesdict.core.arrays import Floats
from bayesdict.core.checks import check_layout, check_positive
from bayesdict.core.distributions import Beta
from bayesdict.isvm.model import Data, Prior, class_scores
from bayesdict.variational.expectations import expected_log_likelihoods, kl_divergence, law_of

SADDLE_STEPS = 20  # The effort spent on the classifiers in a round.
MOST_MOVES = 500  # The most spent on one row's responsibilities.
# A row's multipliers are settled once its classes' shortfalls are this close.
SHORTFALL_TOLERANCE = 1e-10


@dataclass(eq=False)
class State:
    """The parameters of q in :eq:`variational-q`, for T clusters."""

    r: Floats  #: The responsibilities, n × T. Each row adds up to 1.
    sticks: Floats  #: The two parameters of each q(v_k), (T − 1) × 2.
    factors: Floats  #: The two parameters of each q(μ_k), T × 2 × d.
    eta: Floats  #: m_k, the mean of each q(η_k), T × ``n_scores`` × the width of U.
    duals: Floats  #: The a_ij of :eq:`variational-saddle`, n × classes. Only a warm start.
    alpha: float = 1.0  #: The concentration, which stays fixed.
    variance: float = 1.0  #: σ², for the Gaussian family.

    def copy(self) -> Self:
        """A copy that shares no array with this state."""
        return deepcopy(self)

    def check(self, data: Data) -> None:
        """Raise ValueError unless the shapes and types fit ``data``."""
        n, d = data.X.shape
        T = len(self.eta)
        check_layout("state.r", self.r, np.float64, n, T)
        check_layout("state.sticks", self.sticks, np.float64, T - 1, 2)
        check_layout("state.factors", self.factors, np.float64, T, 2, d)
        check_layout("state.eta", self.eta, np.float64, T, data.n_scores, data.U.shape[1])
        check_layout("state.duals", self.duals, np.float64, n, data.n_classes)
        for name in "alpha", "variance":
            check_positive(name, getattr(self, name))


def proximal_weight(prior: Prior) -> float:
    """κ = 4ℓ/C, which holds back each saddle step. It affects their speed, never their limit."""
    return 2 * prior.margin / (prior.c * prior.nu**2)


def averaged_hinge_losses(state: State, data: Data, margin: float) -> Floats:
    """Each row's loss under the mean of its scores: :eq:`variational-scores`."""
    scores = np.zeros((len(data.U), data.n_classes))
    for k in np.flatnonzero(state.r.any(axis=0)):
        scores += state.r[:, k, None] * class_scores(data.U, state.eta[k])
    own = data.labels[:, None] == np.arange(data.n_classes)
    return np.max(scores + margin * ~own, axis=1) - scores[own]


def clustering_cost(state: State, data: Data, prior: Prior) -> float:
    """The terms of F that involve no label or classifier: :eq:`variational-objective`."""
    family = prior.family
    counts = state.r.sum(axis=0)
    a, b = state.sticks.T
    # The sticks.
    total = kl_divergence(Beta(a, b), Beta(1, state.alpha))
    # The assignments. A row of cluster k stops at stick k, after passing each stick before it.
    total += xlogy(state.r, state.r).sum()
    stopping = counts[:-1]
    passing = np.cumsum(counts[:0:-1])[::-1]
    mean_log_taken = digamma(a) - digamma(a + b)
    mean_log_left = digamma(b) - digamma(a + b)
    total -= stopping @ mean_log_taken + passing @ mean_log_left
    # The means and the rows.
    for r, factor in zip(state.r.T, state.factors, strict=True):
        total += kl_divergence(law_of(family, factor), family.prior())
        if r.any():
            total -= r @ expected_log_likelihoods(family, data.X, factor, state.variance)
    if prior.variance:
        total -= prior.variance.logpdf(state.variance)
    return float(total)


def objective(state: State, data: Data, prior: Prior) -> float:
    """F, the quantity that no step may raise: :eq:`variational-objective`."""
    losses = averaged_hinge_losses(state, data, prior.margin)
    classifiers = np.sum(state.eta**2) / (2 * prior.nu**2) + 2 * prior.c * losses.sum()
    return clustering_cost(state, data, prior) + float(classifiers)
