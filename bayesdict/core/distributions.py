"""The distributions that conditionals return.

Each holds its parameters, evaluates its log-density, and draws from a NumPy generator.
draws.pxd makes the same draws in C from the same stream, which is why both backends follow one
chain.
"""

import math
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator
from scipy.linalg import solve_triangular
from scipy.special import (
    betaln,
    expit,
    gammainc,
    gammaln,
    hyp1f1,
    log_expit,
    log_softmax,
    logit,
    ndtri,
    softmax,
)

from bayesdict.core.arrays import Flags, Floats, Values

LOG_2PI = math.log(2 * math.pi)
# A vague Gamma draw is usually below the smallest float, and a precision of 0 is no precision.
SMALLEST_DRAW = 1e-100
# A number or an array, as the distribution was made. The caller knows which; mypy cannot.
Shaped: TypeAlias = Any


def draw_log_gamma(shape: Values, rng: Generator) -> Shaped:
    """The logarithm of a Gamma(shape, 1) draw, finite even where the draw would round to 0."""
    if np.ndim(shape):
        return np.array([draw_log_gamma(each, rng) for each in np.asarray(shape)])
    if shape >= 1:
        return math.log(rng.standard_gamma(shape))
    # Gamma(shape) has the law of Gamma(shape + 1) · U^(1/shape), and −ln U is exponential.
    log_gamma = math.log(rng.standard_gamma(shape + 1))
    log_uniform = -rng.standard_exponential()
    return log_gamma + log_uniform / shape


def cholesky(matrix: Floats) -> Floats:
    """The lower Cholesky factor. Where rounding has spoiled the matrix, jitter is added."""
    for jitter in (0, 1e-14, 1e-12, 1e-10):
        jittered = matrix + jitter * np.diag(matrix.diagonal())
        with suppress(np.linalg.LinAlgError):
            return np.linalg.cholesky(jittered).astype(float)
    raise ValueError("A precision matrix is not positive definite; the settings are too extreme.")


class Normal(NamedTuple):
    """Independent normal variables, one for each entry of ``mean``."""

    mean: Shaped
    precision: Shaped

    def logpdf(self, x: Values) -> float:
        """The log-density, summed over the entries of ``x``."""
        squared_distance = self.precision * (x - self.mean) ** 2
        return float(np.sum(np.log(self.precision) - LOG_2PI - squared_distance) / 2)

    def draw(self, rng: Generator) -> Shaped:
        """One draw, shaped like ``mean``: the quantile of one uniform draw for each entry."""
        uniform = np.maximum(rng.random(np.shape(self.mean)), 2**-54)  # 0 has no quantile.
        return self.mean + ndtri(uniform) / np.sqrt(self.precision)


class MultivariateNormal(NamedTuple):
    """A normal vector with a full precision matrix."""

    mean: Floats
    precision: Floats

    def logpdf(self, x: Floats) -> float:
        """The log-density at the vector ``x``."""
        root = cholesky(self.precision)
        log_determinant = 2 * np.log(root.diagonal()).sum()
        whitened = root.T @ (x - self.mean)
        return float(log_determinant - len(whitened) * LOG_2PI - whitened @ whitened) / 2

    def draw(self, rng: Generator) -> Floats:
        """One draw. With the precision as LLᵀ, L⁻ᵀ gives white noise the right covariance."""
        root = cholesky(self.precision)
        white_noise = rng.standard_normal(len(self.mean))
        return self.mean + solve_triangular(root.T, white_noise)


class Bernoulli(NamedTuple):
    """A coin, held as log-odds because likelihood ratios overflow as probabilities."""

    log_odds: Shaped

    @property
    def probability(self) -> Shaped:
        """The chance of a 1."""
        return expit(self.log_odds)

    def logpdf(self, z: int | Flags) -> float:
        """The log-probability, summed over the entries of ``z``."""
        log_odds_of_z = np.where(z, self.log_odds, -self.log_odds)
        return float(np.sum(log_expit(log_odds_of_z)))

    def draw(self, rng: Generator) -> Shaped:
        """One draw, shaped like ``log_odds``."""
        return rng.random(np.shape(self.log_odds)) < self.probability


class Beta(NamedTuple):
    """A probability π with density proportional to π^(a−1) (1−π)^(b−1).

    For a small ``a``, π is usually below the smallest float, so samplers work with its logit.
    """

    a: Shaped
    b: Shaped

    def logpdf(self, pi: Values) -> float:
        """The log-density, summed over the entries of ``pi``."""
        return self.logpdf_at_logit(logit(pi))

    def logpdf_at_logit(self, logit_pi: Values) -> float:
        """The same log-density of π, for a π given as ln(π / (1 − π))."""
        log_pi = log_expit(logit_pi)
        log_complement = log_expit(-logit_pi)
        unnormalised = (self.a - 1) * log_pi + (self.b - 1) * log_complement
        return float(np.sum(unnormalised - betaln(self.a, self.b)))

    def draw(self, rng: Generator) -> Shaped:
        """One draw of π, kept far enough from 0 and 1 that both logarithms are finite."""
        pi = expit(self.draw_logit(rng))
        return np.clip(pi, SMALLEST_DRAW, 1 - 2**-53)

    def draw_logit(self, rng: Generator) -> Shaped:
        """One draw of ln(π / (1 − π)): the odds are a ratio of two Gamma variables."""
        if np.ndim(self.a):
            return np.array([Beta(a, b).draw_logit(rng) for a, b in zip(*self, strict=True)])
        return draw_log_gamma(self.a, rng) - draw_log_gamma(self.b, rng)


class Gamma(NamedTuple):
    """A positive λ with density proportional to λ^(shape−1) exp(−rate λ)."""

    shape: Shaped
    rate: Shaped

    def logpdf(self, x: Values) -> float:
        """The log-density, summed over the entries of ``x``."""
        constant = self.shape * np.log(self.rate) - gammaln(self.shape)
        return float(np.sum(constant + (self.shape - 1) * np.log(x) - self.rate * x))

    def draw(self, rng: Generator) -> Shaped:
        """One draw, raised to 1e-100 if it is smaller."""
        log_draw = draw_log_gamma(self.shape, rng) - np.log(self.rate)
        return np.maximum(np.exp(log_draw), SMALLEST_DRAW)

    def below(self, upper: float | None) -> "Gamma | TruncatedGamma":
        """This distribution cut off at ``upper``, or as it is for None."""
        if upper is None:
            return self
        return TruncatedGamma(self.shape, self.rate, upper)


class TruncatedGamma(NamedTuple):
    """One Gamma variable that is known to be at most ``upper``."""

    shape: float
    rate: float
    upper: float

    def logpdf(self, x: float) -> float:
        """The log-density at ``x``."""
        if x > self.upper:
            return -math.inf
        return Gamma(self.shape, self.rate).logpdf(x) - self._log_mass()

    def _log_mass(self) -> float:
        """ln P(x ≤ ``upper``) under the Gamma distribution that is not truncated."""
        a = self.shape
        bound = self.rate * self.upper
        mass = gammainc(a, bound)
        if mass > 1e-250:
            return math.log(mass)
        # The same incomplete gamma function by Kummer's series, whose logarithm cannot underflow.
        return a * math.log(bound) - bound - gammaln(a + 1) + math.log(hyp1f1(1, a + 1, bound))

    def draw(self, rng: Generator) -> float:
        """One exact draw, by rejection, however little mass lies below ``upper``."""
        bound = self.rate * self.upper
        slope = self.shape - bound  # Of the log-density of ln x, at the upper end.
        if slope <= min(math.sqrt(self.shape), self.shape / 2):
            # Much of the mass lies below the upper end, so the Gamma is a good proposal.
            while True:
                x = Gamma(self.shape, self.rate).draw(rng)
                if x <= self.upper:
                    return float(x)
        # That log-density is concave, so its tangent lies above it: an exponential envelope.
        while True:
            log_ratio = -rng.standard_exponential() / slope  # ln(x / upper)
            log_acceptance = -bound * (math.expm1(log_ratio) - log_ratio)
            log_uniform = -rng.standard_exponential()
            if log_uniform <= log_acceptance:
                return max(self.upper * math.exp(log_ratio), SMALLEST_DRAW)


class InverseGamma(NamedTuple):
    """A positive x whose reciprocal is Gamma(shape, rate)."""

    shape: Shaped
    rate: Shaped

    def logpdf(self, x: Values) -> float:
        """The log-density, summed over the entries of ``x``."""
        return Gamma(*self).logpdf(1 / x) - 2 * float(np.sum(np.log(x)))

    def draw(self, rng: Generator) -> Shaped:
        """One draw."""
        return 1 / Gamma(*self).draw(rng)


class Dirichlet(NamedTuple):
    """Shares that add up to 1, with density proportional to Π share^(concentration − 1)."""

    concentration: Floats

    def logpdf(self, shares: Floats) -> float:
        """The log-density at one vector of shares."""
        a = self.concentration
        return float(gammaln(a.sum()) + np.sum((a - 1) * np.log(shares) - gammaln(a)))

    def draw(self, rng: Generator) -> Floats:
        """One draw, made of Gamma variables divided by their sum."""
        shares = softmax(draw_log_gamma(self.concentration, rng))
        return np.maximum(shares, SMALLEST_DRAW)


class Categorical(NamedTuple):
    """A choice among options, each with a weight that is held as its logarithm."""

    log_weights: Floats

    @property
    def probabilities(self) -> Floats:
        """The chance of each option."""
        return softmax(self.log_weights)

    def logpdf(self, option: int) -> float:
        """The log-probability of one option."""
        return float(log_softmax(self.log_weights)[option])

    def draw(self, rng: Generator) -> int:
        """One draw, by inverting the cumulative weights."""
        weights = np.exp(self.log_weights - np.max(self.log_weights))
        cumulative = np.cumsum(weights)
        return int(np.searchsorted(cumulative, rng.random() * cumulative[-1], side="right"))
