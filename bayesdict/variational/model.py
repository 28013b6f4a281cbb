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
from bayesdict.variational.expectations import kl_divergence, law_of, mean_log_likelihood

# The effort spent on the classifiers in a round, and at most on one row's responsibilities.
SADDLE_STEPS, MOST_MOVES = 20, 500
# A row's multipliers are settled once its classes' shortfalls are this close.
BALANCE = 1e-10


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
        (n, d), T = data.X.shape, len(self.eta)
        check_layout("state.r", self.r, np.float64, n, T)
        check_layout("state.sticks", self.sticks, np.float64, T - 1, 2)
        check_layout("state.factors", self.factors, np.float64, T, 2, d)
        check_layout("state.eta", self.eta, np.float64, T, data.n_scores, data.U.shape[1])
        check_layout("state.duals", self.duals, np.float64, n, data.n_classes)
        for name in "alpha", "variance":
            check_positive(name, getattr(self, name))


def stiffness(prior: Prior) -> float:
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
    family, counts, (a, b) = prior.family, state.r.sum(axis=0), state.sticks.T
    total = kl_divergence(Beta(a, b), Beta(1, state.alpha)) + xlogy(state.r, state.r).sum()
    # A row of cluster k stops at stick k, after passing each stick before it.
    stopping, passing = counts[:-1], counts[:0:-1].cumsum()[::-1]
    total -= stopping @ (digamma(a) - digamma(a + b)) + passing @ (digamma(b) - digamma(a + b))
    for r, factor, count in zip(state.r.T, state.factors, counts, strict=True):
        total += kl_divergence(law_of(family, factor), family.prior())
        total -= r @ mean_log_likelihood(family, data.X, factor, state.variance) if count else 0
    if prior.variance:
        total -= prior.variance.logpdf(state.variance)
    return float(total)


def objective(state: State, data: Data, prior: Prior) -> float:
    """F, the quantity that no step may raise: :eq:`variational-objective`."""
    losses = averaged_hinge_losses(state, data, prior.margin)
    classifiers = np.sum(state.eta**2) / (2 * prior.nu**2) + 2 * prior.c * losses.sum()
    return clustering_cost(state, data, prior) + float(classifiers)
