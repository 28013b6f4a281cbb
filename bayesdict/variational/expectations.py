"""Means under the conjugate distributions that serve as factors of q.

A cluster's ``factor`` holds the parameters of q(μ) as two rows, in the order of :eq:`isvm-mu`. The
multinomial family has one parameter, and ignores the second row.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import betaln, digamma, gammaln

from bayesdict.core.arrays import Floats
from bayesdict.core.distributions import Beta, Dirichlet, Gamma, InverseGamma, Normal
from bayesdict.isvm.families import Family, MeanLaw

Factor = MeanLaw


def law_of(family: Family, factor: Floats) -> Factor:
    """q(μ) as a distribution, which is of the same kind as the prior."""
    prior = family.prior()
    return type(prior)(*factor[: len(prior)])


def mean_of(law: Factor) -> Floats:
    """The mean of μ."""
    match law:
        case Normal(mean, _):
            return mean
        case Gamma(a, b):
            return a / b
        case Beta(a, b):
            return a / (a + b)
        case InverseGamma(a, b):
            return b / (a - 1)
        case Dirichlet(a):
            return a / a.sum()
    raise TypeError(f"The variational fit has no factor of the kind {type(law).__name__}.")


def expected_log_likelihoods(family: Family, X: Floats, factor: Floats, variance: float) -> Floats:
    """The mean of ln p(x | μ) under q(μ), for each row: :eq:`variational-likelihood`."""
    match law_of(family, factor):
        case Normal(mean, precision):
            energy = family.energy(X, mean[None])[:, 0] + np.sum(1 / precision) / 2
        case Gamma(a, b):
            energy = np.sum(a / b) - X @ (digamma(a) - np.log(b))
        case Beta(a, b):
            energy = np.sum(digamma(a + b)) - X @ digamma(a) - (1 - X) @ digamma(b)
        case InverseGamma(a, b):
            energy = X @ (a / b) - np.sum(digamma(a) - np.log(b))
        case Dirichlet(a):
            energy = X @ (digamma(a.sum()) - digamma(a))
    return family.log_base(X, variance) - energy / variance


def kl_divergence(q: Factor, p: Sequence[Floats]) -> float:
    """KL(q ‖ p), summed over entries: :eq:`variational-kl`.

    ``p`` is a distribution of the same kind as ``q``, or just its parameters.
    """
    match q:
        case Normal(m, t):
            m0, t0 = p
            terms = (np.log(t / t0) + t0 / t + t0 * (m - m0) ** 2 - 1) / 2
        case Beta(a, b):
            a0, b0 = p
            terms = betaln(a0, b0) - betaln(a, b) + (a - a0) * (digamma(a) - digamma(a + b))
            terms += (b - b0) * (digamma(b) - digamma(a + b))
        case Dirichlet(a):
            (a0,) = p
            terms = gammaln(a0) - gammaln(a) + (a - a0) * (digamma(a) - digamma(a.sum()))
            terms = terms.sum() + gammaln(a.sum()) - gammaln(a0.sum())
        # A divergence is the same for 1/μ as for μ, so one formula serves both.
        case Gamma(a, b) | InverseGamma(a, b):
            a0, b0 = p
            terms = gammaln(a0) - gammaln(a) + a0 * np.log(b / b0)
            terms += (a - a0) * digamma(a) - (b - b0) * a / b
    return float(np.sum(terms))
