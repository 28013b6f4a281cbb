"""A Gaussian gate in which each cluster has its own variance for each column.

It is an exponential family with the statistics x and x². So the sampler sees a row as its d values
followed by their d squares, and a cluster's μ as its d means followed by its d variances.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.checks import LARGEST, as_floats, check_positive
from bayesdict.core.distributions import LOG_2PI
from bayesdict.isvm.families import FAMILIES, Family
from bayesdict.isvm.laws import NormalInverseGamma, halves

# The default prior, for a column of unit variance. The floor is the least that one can have.
RATE = 0.2
LEAST_FLOOR = 0.003
# A sum of squares about 0 loses the variance of a column that lies further off than this.
FURTHEST_MEAN = 1e6


class Diagonal(Family):
    """x ~ N(m, v) in each column, with v ~ InverseGamma(``shape``, B) and m ~ N(A, v / ``weight``).

    ``floor`` is added to each square, as if x were known only to within that variance. It serves
    the samplers alone: see :doc:`/isvm/diagonal`.
    """

    name = "diagonal"
    is_real = True

    def __init__(
        self,
        A: ArrayLike,
        B: ArrayLike = RATE,
        shape: float = 1.0,
        weight: float = 0.3,
        floor: ArrayLike = 0.0,
    ) -> None:
        super().__init__(A, B)
        self.shape = check_positive("shape", shape)
        self.weight = check_positive("weight", weight)
        if np.ndim(floor) == 0:
            floor = np.full(len(self.A), floor)
        self.floor = as_floats("floor", floor, len(self.A))
        if not np.all((self.floor >= 0) & (self.floor <= LARGEST)):
            raise ValueError("The diagonal family's floor must be from 0 to 1e100.")

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in vars(self).items())
        return f"Diagonal({settings})"

    @classmethod
    def for_data(cls, X: Floats) -> Self:
        variances = np.where(np.ptp(X, axis=0) > 0, X.var(axis=0), 1.0)
        if np.any(np.abs(X.mean(axis=0)) > FURTHEST_MEAN * np.sqrt(variances)):
            raise ValueError(
                "A column's mean is over a million times its spread, which is too far from 0 for "
                "the diagonal family. Centre the columns."
            )
        rounding = np.array([_resolution(column) for column in X.T]) ** 2 / 12
        floor = np.maximum(rounding, LEAST_FLOOR * variances)
        return cls(X.mean(axis=0), RATE * variances, floor=floor)

    @classmethod
    def _allows(cls, X: Floats) -> Flags:
        return np.isfinite(X)

    @property
    def width(self) -> int:
        return 2 * len(self.A)

    def statistics(self, X: Floats) -> Floats:
        """The rows, followed by their squares: :eq:`isvm-diagonal-likelihood`."""
        return np.concatenate([X, X**2 + self.floor], axis=-1)

    def energy(self, X: Floats, mu: Floats) -> Floats:
        """:eq:`isvm-diagonal-likelihood`"""
        means, variances = halves(mu)
        natural = np.concatenate([means / variances, -0.5 / variances], axis=-1)
        log_normalisers = np.sum(means**2 / variances + np.log(variances) + LOG_2PI, axis=-1) / 2
        return log_normalisers - X @ natural.T

    def divergence(self, X: Floats, mu: Floats) -> Floats:
        raise ValueError(NO_DIVERGENCE)

    def check_inside(self, X: Floats) -> None:
        raise ValueError(NO_DIVERGENCE)

    def prior(self) -> NormalInverseGamma:
        return NormalInverseGamma(self.A, self.weight, self.shape, self.B)

    def posterior(
        self, count: float | Integers, total: Floats, variance: float = 1.0
    ) -> NormalInverseGamma:
        """:eq:`isvm-diagonal-mu`"""
        sums, squares = halves(total)
        weight = self.weight + count
        mean = (self.weight * self.A + sums) / weight
        scatter = squares + self.weight * self.A**2 - weight * mean**2
        rate = self.B + np.maximum(scatter, 0) / 2  # Only rounding could make it negative.
        return NormalInverseGamma(mean, weight, self.shape + count / 2, rate)

    def log_predictive(self, x: Floats, count: int, total: Floats, variance: float = 1.0) -> float:
        """:eq:`isvm-diagonal-predictive`"""
        mean, weight, shape, rate = self.posterior(count, total)
        values, squares = halves(x)
        spread = 2 * rate * (weight + 1) / weight
        # With no floor, this is (x − mean)².
        distance = (values - mean) ** 2 + (squares - values**2) * (weight + 1) / weight
        constant = gammaln(shape + 0.5) - gammaln(shape) - np.log(np.pi * spread) / 2
        return float(np.sum(constant - (shape + 0.5) * np.log1p(distance / spread)))

    def log_marginal(self, count: int, total: Floats, variance: float = 1.0) -> float:
        """:eq:`isvm-diagonal-marginal`"""
        return _log_integral(self.posterior(count, total)) - _log_integral(self.prior())


def _log_integral(law: NormalInverseGamma) -> float:
    return float(np.sum(gammaln(law.shape) - law.shape * np.log(law.rate) - np.log(law.weight) / 2))


def _resolution(column: Floats) -> float:
    """The least step between a column's values, to which they may have been rounded."""
    steps = np.diff(np.unique(column))
    return float(steps.min()) if len(steps) else 1.0


NO_DIVERGENCE = (
    'family="diagonal" serves only the samplers, since the optimisers\' updates hold the variance '
    "fixed. Use GibbsISVMClassifier, or another family."
)
SAMPLED_FAMILIES: dict[str, type[Family]] = FAMILIES | {Diagonal.name: Diagonal}
