"""Distributions that only the infinite SVM needs."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import log_ndtr, ndtri_exp

from bayesdict.core.arrays import Floats
from bayesdict.core.distributions import LOG_2PI, Bernoulli, Gamma, InverseGamma, Normal, Shaped

SMALLEST_OMEGA = 1e-12


class ReciprocalInverseGaussian(NamedTuple):
    """An ω whose reciprocal is inverse Gaussian with mean 1/``a`` and shape 1.

    At ``a`` = 0 it is χ² with one degree of freedom.
    """

    a: float

    def logpdf(self, omega: float) -> float:
        """The log-density."""
        return -(LOG_2PI + math.log(omega) + (omega - self.a) ** 2 / omega) / 2

    def draw(self, rng: Generator) -> float:
        """One draw, by :eq:`isvm-omega-draw`, which stays accurate as ``a`` goes to 0."""
        a = self.a
        v = rng.standard_normal() ** 2
        w = a + v / 2 + math.sqrt(a * v + v**2 / 4)
        if rng.random() * (w + a) > w:
            w = a**2 / w
        return max(w, SMALLEST_OMEGA)


class GammaMixture(NamedTuple):
    """Gamma(``shape`` + 1, ``rate``) with these ``log_odds``, and otherwise Gamma(shape, rate)."""

    shape: float
    rate: float
    log_odds: float

    def logpdf(self, x: float) -> float:
        """The log-density."""
        coin = Bernoulli(self.log_odds)
        parts = [coin.logpdf(e) + Gamma(self.shape + e, self.rate).logpdf(x) for e in (0, 1)]
        return float(np.logaddexp.reduce(parts))

    def draw(self, rng: Generator) -> float:
        """One draw."""
        extra = Bernoulli(self.log_odds).draw(rng)
        return Gamma(self.shape + extra, self.rate).draw(rng)


class TwoPieceNormal(NamedTuple):
    """N(0, sd²) cut to lie above ``cut`` with these ``log_odds``, else N(shift, sd²) below it."""

    cut: float
    shift: float
    sd: float
    log_odds: float

    def logpdf(self, t: float) -> float:
        """The log-density."""
        above = t >= self.cut
        mean, _, log_mass = self._piece(above)
        log_piece = Normal(mean, self.sd**-2).logpdf(t) - log_mass
        return Bernoulli(self.log_odds).logpdf(above) + log_piece

    def draw(self, rng: Generator) -> float:
        """One draw. The normal CDF is inverted in logarithms, which is safe far into a tail."""
        above = Bernoulli(self.log_odds).draw(rng)
        mean, side, log_mass = self._piece(above)
        return mean + side * self.sd * ndtri_exp(log_mass - rng.standard_exponential())

    def _piece(self, above: bool) -> tuple[float, int, float]:
        """A piece's mean, the sign that makes it a lower tail, and that tail's log-probability."""
        mean = 0.0 if above else self.shift
        side = -1 if above else 1
        return mean, side, log_ndtr(side * (self.cut - mean) / self.sd)


class NormalInverseGamma(NamedTuple):
    """Variances v ~ InverseGamma(``shape``, ``rate``), and means m ~ N(``mean``, v / ``weight``).

    A value is the means followed by the variances, along its last axis.
    """

    mean: Floats
    weight: Shaped
    shape: Shaped
    rate: Floats

    def logpdf(self, mu: Floats) -> float:
        """The log-density, summed over the columns."""
        means, variances = halves(mu)
        log_variances = InverseGamma(self.shape, self.rate).logpdf(variances)
        return log_variances + Normal(self.mean, self.weight / variances).logpdf(means)

    def draw(self, rng: Generator) -> Floats:
        """One draw: all the variances, and then the means."""
        shapes = np.broadcast_to(self.shape, self.rate.shape)
        variances = InverseGamma(shapes.ravel(), self.rate.ravel()).draw(rng).reshape(shapes.shape)
        means = Normal(self.mean, self.weight / variances).draw(rng)
        return np.concatenate([means, variances], axis=-1)


def halves(array: Floats) -> list[Floats]:
    """The first and the second half of the last axis."""
    return np.split(array, 2, axis=-1)
