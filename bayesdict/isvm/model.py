"""The definition of the infinite SVM: its prior, data, state and target density.

Tests use this file as their oracle, so it imports neither set of conditionals.
"""

from copy import copy
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.checks import as_finite_matrix, as_indices, check_layout, check_positive
from bayesdict.core.distributions import LOG_2PI, Dirichlet, Gamma, InverseGamma, Normal
from bayesdict.core.labels import number_classes
from bayesdict.isvm.families import Family, Gaussian
from bayesdict.isvm.neighbours import nearest_neighbours

SCHEMES = ("collapsed", "printed")
# Candidate classifiers that a row is offered when there are more than two classes.
N_OFFERS = 3
# The cheap split-merge move deals about this many rows at most, on average, and draws this many
# candidate classifiers for a new cluster.
ROWS_DEALT = 30
N_CANDIDATES = 8
# The width, in ln σ², of the slice sampler's first interval.
SLICE_WIDTH = 1.0
# The effort spent on an informed proposal for η. It affects acceptance, never correctness.
NEWTON_STEPS = 12
HALVINGS = 20
NEWTON_TOLERANCE = 0.1


@dataclass(frozen=True)
class Prior:
    """The fixed parts of :eq:`isvm-target`."""

    family: Family  #: The gate, with the prior of μ.
    c: float = 0.25  #: The weight of the hinge loss.
    nu: float = 1.0  #: ν, the prior standard deviation of each entry of η.
    margin: float = 1.0  #: ℓ.
    alpha: Gamma | None = None  #: The prior of α. With None, α stays as the state has it.
    variance: InverseGamma | None = None  #: The prior of σ², likewise. Gaussian family only.

    is_logit: ClassVar[bool] = False  # dpMNL's subclass swaps the hinge for the logit's loss.

    def __post_init__(self) -> None:
        if not isinstance(self.family, Family):
            raise ValueError(f"family must be a Family, such as Gaussian(…); got {self.family!r}.")
        for name in "c", "nu", "margin":
            check_positive(name, getattr(self, name))
        for name, kind in ("alpha", Gamma), ("variance", InverseGamma):
            law = getattr(self, name)
            if law is not None and not isinstance(law, kind):
                raise ValueError(
                    f"The prior's {name} must be None or {kind.__name__}(shape, rate)."
                )
            for value in law or ():
                check_positive(f"Each parameter of the prior on {name}", value)
        if self.variance is not None and not isinstance(self.family, Gaussian):
            raise ValueError(f"The {self.family.name} family has no variance to learn.")

    def learned(self, name: str) -> tuple[float, float]:
        """The shape and rate of the prior on ``"alpha"`` or ``"variance"``."""
        if getattr(self, name) is None:
            raise ValueError(f"prior.{name} is None, so {name} is fixed and has no conditional.")
        return getattr(self, name)


class Data:
    """The rows as the gate sees them (``X``), as the classifiers do (``U``), and their ``labels``.

    By default ``U`` is ``X`` with a last column of ones. Labels are renumbered from 0 in sorted
    order; with two classes, 0 stands for y = −1 and 1 for y = +1.
    """

    def __init__(self, X: ArrayLike, labels: ArrayLike, U: ArrayLike | None = None) -> None:
        self.X: Floats = as_finite_matrix("X", X)
        n = len(self.X)
        if U is None:
            U = np.column_stack([self.X, np.ones(n)])
        self.U: Floats = as_finite_matrix("U", U)
        rows_agree = len(self.U) == n and np.shape(labels) == (n,)
        if not (rows_agree and self.X.size and self.U.size):
            raise ValueError(
                "X, U and labels need the same number of rows, and X and U at least one column; "
                f"got the shapes {self.X.shape}, {self.U.shape} and {np.shape(labels)}."
            )
        classes, numbers = number_classes("labels", labels)
        self.labels: Integers = numbers
        self.n_classes = max(len(classes), 2)

    def _with_features(self, U: Floats) -> Self:
        """The same rows and labels, which the classifiers see as ``U``."""
        changed = copy(self)
        changed.U = U
        return changed

    def _subset(self, rows: Flags | Integers) -> Self:
        """These rows alone, with the same classes."""
        changed = self._with_features(self.U[rows])
        vars(changed).pop("neighbours", None)
        changed.X = self.X[rows]
        changed.labels = self.labels[rows]
        return changed

    @cached_property
    def neighbours(self) -> Integers:
        """For each row, some others from the nearest on.

        :meta private:
        """
        return nearest_neighbours(self.X)

    @property
    def n_scores(self) -> int:
        """The weight vectors in each cluster: one for two classes, else one for each class."""
        return 1 if self.n_classes == 2 else self.n_classes


@dataclass(eq=False)
class Partition:
    """Clusters with their parameters, numbered from 0. None is empty."""

    z: Integers  #: The cluster of each row.
    mu: Floats  #: The mean of each cluster, K × d.
    eta: Floats  #: The classifier of each cluster, K × ``n_scores`` × the width of U.

    @property
    def sizes(self) -> Integers:
        """The rows in each cluster, n_k."""
        return np.bincount(self.z[self.z >= 0], minlength=len(self.mu))

    def copy(self) -> Self:
        """A copy that shares no array with this state."""
        return type(self)(**{name: copy(value) for name, value in vars(self).items()})

    def check(self, data: Data) -> None:
        """Raise ValueError unless the shapes, types and cluster numbers fit ``data``."""
        n, d = data.X.shape
        K = len(self.mu)
        check_layout("state.z", self.z, np.intp, n)
        check_layout("state.mu", self.mu, np.float64, K, d)
        check_layout("state.eta", self.eta, np.float64, K, data.n_scores, data.U.shape[1])
        as_indices("state.z", self.z, n, K)
        if not self.sizes.all():
            raise ValueError("state.z leaves a cluster empty.")

    def add(self, mu: Floats, eta: Floats) -> int:
        """Append a cluster, and return its number. The caller gives it rows."""
        self.mu = np.concatenate([self.mu, [mu]])
        self.eta = np.concatenate([self.eta, [eta]])
        return len(self.mu) - 1

    def remove(self, k: int) -> None:
        """Delete cluster k, which no row may be in, and renumber those after it."""
        self.mu = np.delete(self.mu, k, axis=0)
        self.eta = np.delete(self.eta, k, axis=0)
        self.z[self.z > k] -= 1


@dataclass(eq=False)
class State(Partition):
    """Every unknown of :eq:`isvm-target`. ω is absent: it is drawn afresh just before each use."""

    alpha: float = 1.0  #: The concentration of the Chinese restaurant process.
    variance: float = 1.0  #: σ², for the Gaussian family.


def class_scores(U: Floats, eta: Floats) -> Floats:
    """Every class's score for each row. With two classes, that of class 0 is held at 0."""
    scores = U @ eta.T
    if len(eta) > 1:
        return scores
    return np.concatenate([np.zeros_like(scores), scores], axis=-1)


def hinge_losses(state: Partition, data: Data, margin: float) -> Floats:
    """Each row's loss under its own cluster's classifier: :eq:`isvm-hinge`."""
    scores, own = own_scores(state, data)
    raised = scores + margin * ~own
    # Class by class, because NumPy is slow to reduce along a short axis.
    best = reduce(np.maximum, raised.T)
    return best - scores[np.arange(len(own)), data.labels]


def log_joint(state: State, data: Data, prior: Prior) -> float:
    """The logarithm of the target, which has no ω in it: :eq:`isvm-target`."""
    losses = hinge_losses(state, data, prior.margin)
    return unlabelled_log_joint(state, data, prior) - float(2 * prior.c * losses.sum())


def unlabelled_log_joint(state: State, data: Data, prior: Prior) -> float:
    """Every term but the labels' factors φ: :eq:`isvm-target`."""
    total = log_prior(state, prior)
    for k, mu in enumerate(state.mu):
        rows = data.X.compress(state.z == k, axis=0)
        total += prior.family.log_likelihood(rows, mu[None], state.variance).sum()
    return float(total)


def log_prior(state: State, prior: Prior) -> float:
    """The terms that involve no row's values: :eq:`isvm-target`."""
    n = len(state.z)
    alpha = state.alpha
    total = np.sum(np.log(alpha) + gammaln(state.sizes)) + gammaln(alpha) - gammaln(alpha + n)
    law = prior.family.prior()
    if isinstance(law, Dirichlet):  # It takes one vector at a time.
        total += sum(law.logpdf(mu) for mu in state.mu)
    else:
        total += law.logpdf(state.mu)
    total += Normal(0, prior.nu**-2).logpdf(state.eta)
    if prior.alpha:
        total += prior.alpha.logpdf(alpha)
    if prior.variance:
        total += prior.variance.logpdf(state.variance)
    return float(total)


def augmented_log_joint(state: State, data: Data, prior: Prior, omega: Floats, j: int = 1) -> float:
    """The target with one ω for each row, for the weights of class j: :eq:`isvm-augmented`."""
    scores, own = own_scores(state, data)
    raised = scores + prior.margin * ~own
    lead = raised[:, j] - np.delete(raised, j, axis=1).max(axis=1)
    slack = np.where(own[:, j], -lead, lead)
    integrands = -(LOG_2PI + np.log(omega) + (omega + prior.c * slack) ** 2 / omega) / 2
    integrals = -2 * prior.c * slack.clip(0)
    return log_joint(state, data, prior) + float(np.sum(integrands - integrals))


def own_scores(state: Partition, data: Data) -> tuple[Floats, Flags]:
    """Each row's class scores under its own cluster, and a mask of its own class."""
    scores = np.empty((len(data.U), data.n_classes))
    for k, eta in enumerate(state.eta):
        rows = np.flatnonzero(state.z == k)
        scores[rows] = class_scores(data.U.take(rows, axis=0), eta)
    return scores, data.labels[:, None] == np.arange(data.n_classes)
