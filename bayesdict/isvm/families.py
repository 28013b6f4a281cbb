"""The five Bregman families that can gate a mixture. families.pxd has their compiled twins.

A family holds the prior of a cluster's mean μ, as numbers ``A`` and ``B`` for each column. Rows are
``X``; a cluster with ``count`` rows has their sum as its ``total``. Only the Gaussian family has a
``variance``, σ²; the others take it to be 1.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import betaln, gammaln, rel_entr

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.checks import LARGEST, SMALLEST, as_floats, describe_column
from bayesdict.core.distributions import LOG_2PI, Beta, Dirichlet, Gamma, InverseGamma, Normal
from bayesdict.isvm.laws import NormalInverseGamma

# The conjugate distributions of μ.
MeanLaw = Normal | Gamma | Beta | InverseGamma | Dirichlet | NormalInverseGamma


class Family(ABC):
    """The interface. ``A`` and ``B`` are vectors with an entry for each column."""

    name: ClassVar[str]
    is_real: ClassVar[bool] = False  #: Whether it takes any real number, and so scaled rows.
    _SUPPORT: ClassVar[str] = "whole numbers of at least 0"

    def __init__(self, A: ArrayLike, B: ArrayLike = 1.0) -> None:
        self.A = as_floats("A", A, None)
        if np.ndim(B) == 0:
            B = np.full(len(self.A), B)
        self.B = as_floats("B", B, len(self.A))
        lowest_A = -LARGEST if self.is_real else SMALLEST
        for name, values, lowest in ("A", self.A, lowest_A), ("B", self.B, SMALLEST):
            if not np.all((lowest <= values) & (values <= LARGEST)):
                raise ValueError(f"The {self.name} family's {name} must be from {lowest} to 1e100.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(A={self.A}, B={self.B})"

    @classmethod
    def for_data(cls, X: Floats) -> Self:
        """The default prior: centred on the column means, and worth one row."""
        return cls(cls.column_means(X))

    @classmethod
    def column_means(cls, X: Floats) -> Floats:
        """The column means with a pseudo-count, so that a column of zeros does not give 0."""
        return (X.sum(axis=0) + 0.5) / (len(X) + 1)

    @classmethod
    def check_support(cls, X: Floats, column_names: np.ndarray | None = None) -> None:
        """Raise ValueError, naming the column, unless this family can produce ``X``."""
        allowed = cls._allows(X)
        if not allowed.all():
            row, column = np.argwhere(~allowed)[0]
            raise ValueError(
                f"X holds {X[row, column]:g} in row {row}, {describe_column(column, column_names)}"
                f", but the {cls.name} family takes only {cls._SUPPORT}."
            )

    @classmethod
    def _allows(cls, X: Floats) -> Flags:
        return (X >= 0) & (X % 1 == 0)

    @property
    def width(self) -> int:
        """The entries of μ, and of a row's :meth:`statistics`."""
        return len(self.A)

    def statistics(self, X: Floats) -> Floats:
        """The rows' sufficient statistics, which every other method takes for the rows."""
        return X

    def check_fits(self, n_columns: int, variance: float) -> None:
        """Raise ValueError unless this family suits that many columns and that variance."""
        if len(self.A) != len(self.B) or not self.width == n_columns > 0:
            raise ValueError(f"The family has {self.width} columns, but the rows have {n_columns}.")
        if variance != 1 and not isinstance(self, Gaussian):
            raise ValueError(f"The {self.name} family has no variance to set; got {variance}.")

    def check_inside(self, X: Floats) -> None:
        """Raise ValueError unless every row of ``X`` could serve as a μ."""
        lowest = -np.inf if isinstance(self, Gaussian) else 0
        highest = 1 if isinstance(self, Bernoulli) else np.inf
        if not lowest < X.min() <= X.max() < highest:
            raise ValueError(
                f"For the {self.name} family X must lie strictly between {lowest} and {highest}. "
                "Use 0.99 X plus 0.01 of the family's column_means(X)."
            )

    def log_likelihood(self, X: Floats, mu: Floats, variance: float = 1.0) -> Floats:
        """ln p(x | μ) for each row of ``X`` and each row of ``mu``: :eq:`isvm-likelihood`."""
        return self.log_base(X, variance)[:, None] - self.energy(X, mu) / variance

    def log_base(self, X: Floats, variance: float) -> Floats:
        """The terms of ln p(x | μ) that do not involve μ, for each row."""
        return np.zeros(len(X))

    def centre(self, count: int, total: Floats) -> Floats:
        """The μ with the least total divergence from a cluster's rows: :eq:`m2dpm-centre`."""
        return total / count

    @abstractmethod
    def energy(self, X: Floats, mu: Floats) -> Floats:
        """The terms of −ln p(x | μ) that involve μ, at unit variance, for all pairs of rows."""

    @abstractmethod
    def divergence(self, X: Floats, mu: Floats) -> Floats:
        """D(x, μ) for one row, or for each row against its own μ: :eq:`isvm-divergence`."""

    @abstractmethod
    def posterior(self, count: float | Integers, total: Floats, variance: float = 1.0) -> MeanLaw:
        """The distribution of μ given a cluster's rows, or its prior if none: :eq:`isvm-mu`."""

    @abstractmethod
    def log_predictive(self, x: Floats, count: int, total: Floats, variance: float = 1.0) -> float:
        """ln p(x) given a cluster's rows, with μ integrated out: :eq:`isvm-predictive`."""

    @abstractmethod
    def log_marginal(self, count: int, total: Floats, variance: float = 1.0) -> float:
        """ln m(H), the part of a block's ln p(x_H) that ties its rows: :eq:`isvm-marginal`."""

    @abstractmethod
    def prior(self) -> MeanLaw:
        """The distribution of μ before any row is seen."""


class Gaussian(Family):
    """x ~ N(μ, σ²) and μ ~ N(A, B), where ``B`` is a variance."""

    name = "gaussian"
    is_real = True

    @classmethod
    def for_data(cls, X: Floats) -> Self:
        return cls(X.mean(axis=0), max(X.var(axis=0).mean(), 1e-12))

    @classmethod
    def _allows(cls, X: Floats) -> Flags:
        return np.isfinite(X)

    def log_base(self, X: Floats, variance: float) -> Floats:
        return np.full(len(X), -X.shape[1] * (LOG_2PI + np.log(variance)) / 2)

    def energy(self, X: Floats, mu: Floats) -> Floats:
        return cdist(X, mu, "sqeuclidean") / 2

    def prior(self) -> Normal:
        return Normal(self.A, 1 / self.B)

    def divergence(self, X: Floats, mu: Floats) -> Floats:
        """:eq:`isvm-divergence`"""
        gaps = np.atleast_1d(X - mu)
        return np.vecdot(gaps, gaps) / 2

    def posterior(self, count: float | Integers, total: Floats, variance: float = 1.0) -> Normal:
        """:eq:`isvm-mu`"""
        precision = 1 / self.B + count / variance
        return Normal((self.A / self.B + total / variance) / precision, precision)

    def log_predictive(self, x: Floats, count: int, total: Floats, variance: float = 1.0) -> float:
        """:eq:`isvm-predictive`"""
        mean, precision = self.posterior(count, total, variance)
        return Normal(mean, 1 / (variance + 1 / precision)).logpdf(x)

    def log_marginal(self, count: int, total: Floats, variance: float = 1.0) -> float:
        """:eq:`isvm-marginal`"""
        excess = total - count * self.A
        shift = self.B * excess**2 / (variance * (variance + count * self.B))
        return float(np.sum(shift - np.log1p(count * self.B / variance)) / 2)


class Poisson(Family):
    """x ~ Poisson(μ) and μ ~ Gamma(A, B)."""

    name = "poisson"

    def log_base(self, X: Floats, variance: float) -> Floats:
        return -gammaln(X + 1).sum(axis=1)

    def energy(self, X: Floats, mu: Floats) -> Floats:
        return mu.sum(axis=1) - X @ np.log(mu).T

    def prior(self) -> Gamma:
        return Gamma(self.A, self.B)

    def divergence(self, X: Floats, mu: Floats) -> Floats:
        """:eq:`isvm-divergence`"""
        return np.sum(rel_entr(X, mu) - X + mu, axis=-1)

    def posterior(self, count: float | Integers, total: Floats, variance: float = 1.0) -> Gamma:
        """:eq:`isvm-mu`"""
        return Gamma(self.A + total, self.B + count)

    def log_predictive(self, x: Floats, count: int, total: Floats, variance: float = 1.0) -> float:
        """:eq:`isvm-predictive`"""
        a, b = self.posterior(count, total)
        log_ways = gammaln(a + x) - gammaln(a) - gammaln(x + 1)
        return float(np.sum(log_ways + a * np.log(b) - (a + x) * np.log(b + 1)))

    def log_marginal(self, count: int, total: Floats, variance: float = 1.0) -> float:
        """:eq:`isvm-marginal`"""
        return _log_gamma_integral(*self.posterior(count, total)) - _log_gamma_integral(
            *self.prior()
        )


class Bernoulli(Family):
    """x ~ Bernoulli(μ) and μ ~ Beta(A, B)."""

    name = "bernoulli"
    _SUPPORT = "0 and 1"

    @classmethod
    def for_data(cls, X: Floats) -> Self:
        return cls(cls.column_means(X), 1 - cls.column_means(X))

    @classmethod
    def _allows(cls, X: Floats) -> Flags:
        return (X == 0) | (X == 1)

    def energy(self, X: Floats, mu: Floats) -> Floats:
        return -X @ np.log(mu).T - (1 - X) @ np.log1p(-mu).T

    def prior(self) -> Beta:
        return Beta(self.A, self.B)

    def divergence(self, X: Floats, mu: Floats) -> Floats:
        """:eq:`isvm-divergence`"""
        return np.sum(rel_entr(X, mu) + rel_entr(1 - X, 1 - mu), axis=-1)

    def posterior(self, count: float | Integers, total: Floats, variance: float = 1.0) -> Beta:
        """:eq:`isvm-mu`"""
        return Beta(self.A + total, self.B + (count - total))

    def log_predictive(self, x: Floats, count: int, total: Floats, variance: float = 1.0) -> float:
        """:eq:`isvm-predictive`"""
        a, b = self.posterior(count, total)
        return float(np.sum(np.log(np.where(x, a, b) / (a + b))))

    def log_marginal(self, count: int, total: Floats, variance: float = 1.0) -> float:
        """:eq:`isvm-marginal`"""
        return float(np.sum(betaln(*self.posterior(count, total)) - betaln(self.A, self.B)))


class Exponential(Family):
    """x ~ Exponential with mean μ, and 1/μ ~ Gamma(A, B)."""

    name = "exponential"
    _SUPPORT = "numbers of at least 0"

    @classmethod
    def for_data(cls, X: Floats) -> Self:
        return cls(np.ones(X.shape[1]), cls.column_means(X))

    @classmethod
    def column_means(cls, X: Floats) -> Floats:
        # These columns have units, so a pseudo-count would make the result depend on them.
        means = X.mean(axis=0)
        return np.where(means > 0, means.clip(SMALLEST), 1.0)

    @classmethod
    def _allows(cls, X: Floats) -> Flags:
        return X >= 0

    def energy(self, X: Floats, mu: Floats) -> Floats:
        return X @ (1 / mu).T + np.log(mu).sum(axis=1)

    def prior(self) -> InverseGamma:
        return InverseGamma(self.A, self.B)

    def divergence(self, X: Floats, mu: Floats) -> Floats:
        """:eq:`isvm-divergence`"""
        return np.sum(X / mu - np.log(X / mu) - 1, axis=-1)

    def posterior(
        self, count: float | Integers, total: Floats, variance: float = 1.0
    ) -> InverseGamma:
        """:eq:`isvm-mu`"""
        return InverseGamma(self.A + count, self.B + total)

    def log_predictive(self, x: Floats, count: int, total: Floats, variance: float = 1.0) -> float:
        """:eq:`isvm-predictive`"""
        a, b = self.posterior(count, total)
        return float(np.sum(np.log(a) + a * np.log(b) - (a + 1) * np.log(b + x)))

    def log_marginal(self, count: int, total: Floats, variance: float = 1.0) -> float:
        """:eq:`isvm-marginal`"""
        return _log_gamma_integral(*self.posterior(count, total)) - _log_gamma_integral(
            *self.prior()
        )


class Multinomial(Family):
    """x ~ Multinomial(row total, μ) and μ ~ Dirichlet(A). ``B`` is not used.

    The multinomial coefficient is the same for every cluster, and is left out everywhere.
    """

    name = "multinomial"

    def energy(self, X: Floats, mu: Floats) -> Floats:
        return -X @ np.log(mu).T

    def prior(self) -> Dirichlet:
        return Dirichlet(self.A)

    def centre(self, count: int, total: Floats) -> Floats:
        """:eq:`m2dpm-centre`"""
        return total / total.sum()

    def divergence(self, X: Floats, mu: Floats) -> Floats:
        """:eq:`isvm-divergence`"""
        return np.sum(rel_entr(X, X.sum(axis=-1, keepdims=True) * mu), axis=-1)

    def posterior(self, count: float | Integers, total: Floats, variance: float = 1.0) -> Dirichlet:
        """:eq:`isvm-mu`"""
        return Dirichlet(self.A + total)

    def log_predictive(self, x: Floats, count: int, total: Floats, variance: float = 1.0) -> float:
        """:eq:`isvm-predictive`"""
        a = self.posterior(count, total).concentration
        log_ways = np.sum(gammaln(a + x) - gammaln(a))
        return float(log_ways + gammaln(a.sum()) - gammaln(a.sum() + x.sum()))

    def log_marginal(self, count: int, total: Floats, variance: float = 1.0) -> float:
        """:eq:`isvm-marginal`"""
        return _log_dirichlet_integral(self.A + total) - _log_dirichlet_integral(self.A)


def _log_gamma_integral(shape: Floats, rate: Floats) -> float:
    return float(np.sum(gammaln(shape) - shape * np.log(rate)))


def _log_dirichlet_integral(concentration: Floats) -> float:
    return float(np.sum(gammaln(concentration)) - gammaln(concentration.sum()))


FAMILIES: dict[str, type[Family]] = {
    family.name: family for family in (Gaussian, Poisson, Bernoulli, Exponential, Multinomial)
}
