"""The families of one real number."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import stats
from scipy.special import expit, log_expit, logit

from bayesdict.core.arrays import Floats
from bayesdict.core.distributions import TruncatedGamma
from bayesdict.verify.derivation.slices import (
    UNDERFLOW,
    Fit,
    NoFamily,
    Regression,
    Slice,
    Sum,
    blame,
    from_scipy,
    regress,
)

# Irregular, so that no point falls on a round number or repeats a period.
POWERS = 10.0 ** (np.arange(-6, 6.1, 0.75) + 0.3 * np.sin(np.arange(1.0, 18)))
SPREADS = np.array([-7.3, -3.1, -1.9, -1.2, -0.55, -0.17, 0.23, 0.61, 1.13, 2.07, 3.4, 6.7])
SHARES = expit(np.linspace(-9, 9, 21) + 0.3 * np.sin(np.arange(1.0, 22)))


class Support(NamedTuple):
    """The interval on which the joint is finite."""

    lower: float
    upper: float


class Candidate(NamedTuple):
    """An exponential family."""

    statistics: Callable[[Floats], list[Floats]]
    domain: Support
    #: From the terms' coefficients and the support. None if the density has no finite integral.
    build: Callable[[Floats, Support], Fit | None]


def _normal(centre: float) -> Candidate:
    """Its statistics are taken about a centre, or a distant mean would swamp the precision."""

    def build(coefficients: Floats, support: Support) -> Fit | None:
        precision = Sum(-2 * coefficients[:, 1])
        if precision.total <= 0:
            return None
        mean = centre + coefficients[:, 0].sum() / precision.total
        sd = precision.total**-0.5
        sums = {
            "precision": precision,
            "precision × mean": Sum(coefficients[:, 0] + centre * precision.parts),
        }
        usual = {"mean": mean, "precision": precision.total}
        if support == (-math.inf, math.inf):
            return from_scipy("normal", sums, stats.norm(mean, sd), **usual)
        frozen = stats.truncnorm(*(np.array(support) - mean) / sd, mean, sd)
        return from_scipy("truncated normal", sums, frozen, **usual, **support._asdict())

    return Candidate(lambda x: [x - centre, (x - centre) ** 2], Support(-math.inf, math.inf), build)


def _gamma(coefficients: Floats, support: Support) -> Fit | None:
    sums = {"shape": Sum(coefficients[:, 0], 1), "rate": Sum(-coefficients[:, 1])}
    usual = {name: each.total for name, each in sums.items()}
    shape, rate = usual.values()
    if min(shape, rate) <= 0:
        return None
    whole = stats.gamma(shape, scale=1 / rate)
    if support == (0, math.inf):
        return from_scipy("gamma", sums, whole, **usual)
    usual |= support._asdict()
    if support.lower == 0:
        law = TruncatedGamma(shape, rate, support.upper)
        return Fit("truncated gamma", sums, usual, law.logpdf, law.draw)
    beyond_upper, beyond_lower = whole.sf(support[::-1])
    if beyond_lower <= beyond_upper:
        return None  # All its mass is lost in rounding.

    def logpdf(x: float) -> float:
        if not support.lower <= x <= support.upper:
            return -math.inf
        return whole.logpdf(x) - math.log(beyond_lower - beyond_upper)

    def draw(rng: Generator) -> float:
        return whole.isf(rng.uniform(beyond_upper, beyond_lower))

    return Fit("truncated gamma", sums, usual, logpdf, draw)


def _inverse_gamma(coefficients: Floats, support: Support) -> Fit | None:
    sums = {"shape": Sum(-coefficients[:, 0], -1), "rate": Sum(-coefficients[:, 1])}
    shape, rate = (each.total for each in sums.values())
    if min(shape, rate) <= 0 or support != (0, math.inf):
        return None
    frozen = stats.invgamma(shape, scale=rate)
    return from_scipy("inverse gamma", sums, frozen, shape=shape, rate=rate)


def _generalised_inverse_gaussian(coefficients: Floats, support: Support) -> Fit | None:
    """The density is x^(p − 1) exp(−(a x + b / x) / 2)."""
    sums = {"p": Sum(coefficients[:, 0], 1), "a": Sum(-2 * coefficients[:, 1])}
    sums["b"] = Sum(-2 * coefficients[:, 2])
    p, a, b = (each.total for each in sums.values())
    if min(a, b) <= 0 or support != (0, math.inf):
        return None
    if abs(p + 0.5) < 1e-6:
        mean = math.sqrt(b / a)
        frozen = stats.invgauss(mean / b, scale=b)
        return from_scipy("inverse Gaussian", sums, frozen, mean=mean, shape=b)
    frozen = stats.geninvgauss(p, math.sqrt(a * b), scale=math.sqrt(b / a))
    return from_scipy("generalised inverse Gaussian", sums, frozen, p=p, a=a, b=b)


def _beta(coefficients: Floats, support: Support) -> Fit | None:
    sums = {"a": Sum(coefficients[:, 0], 1), "b": Sum(coefficients[:, 1], 1)}
    a, b = (each.total for each in sums.values())
    if min(a, b) <= 0 or support != (0, 1):
        return None
    return from_scipy("beta", sums, stats.beta(a, b), a=a, b=b)


POSITIVE = Support(0, math.inf)
GAMMA = Candidate(lambda x: [np.log(x), x], POSITIVE, _gamma)
INVERSE_GAMMA = Candidate(lambda x: [np.log(x), 1 / x], POSITIVE, _inverse_gamma)
GIG = Candidate(lambda x: [np.log(x), x, 1 / x], POSITIVE, _generalised_inverse_gaussian)
BETA = Candidate(lambda x: [np.log(x), np.log1p(-x)], Support(0, 1), _beta)


def fit_real(joint: Slice, has_jacobian: bool = True) -> Fit:
    """The family of a real number, or of the number whose logarithm or logit it is.

    ``has_jacobian`` says whether the joint is then a density of the logarithm or logit itself.
    """
    current = float(joint.current)
    support = support_of(joint)
    if support.lower == support.upper:
        return Fit(
            "point mass", {}, {}, lambda x: 0 if x == current else -np.inf, lambda _: current
        )
    tried: list[Regression] = []
    if fit := _first_fit(
        joint, support, [_normal(current), GAMMA, INVERSE_GAMMA, GIG, BETA], tried
    ):
        return fit
    if support == (-math.inf, math.inf):
        for scale in "log", "logit":
            if fit := _fit_on_scale(joint, scale, has_jacobian, tried):
                return fit
    raise NoFamily(blame(joint, tried))


def support_of(joint: Slice) -> Support:
    """The interval around the present value, whose ends are found by bisection."""
    current = float(joint.current)
    peak = max(joint(x).sum() for x in _spread_out(current))
    ends = []
    for side in -1, 1:
        inside = current
        for x in sorted(side * x for x in _spread_out(current) if side * x > side * current):
            if not joint.is_possible(side * x):
                inside = _edge(joint, inside, side * x)
                break
            inside = side * x
        else:
            inside = side * math.inf
        # Where the density has all but vanished, the end may be no more than an underflow.
        is_round = inside in (0, 1) or not math.isfinite(inside)
        has_vanished = not is_round and joint(inside).sum() < peak - UNDERFLOW
        ends.append(side * math.inf if has_vanished else inside)
    if any(not ends[0] <= x <= ends[1] for x in joint.possible):
        raise NoFamily("its support is not one interval")
    return Support(*ends)


def _edge(joint: Slice, inside: float, outside: float) -> float:
    for usual in 0.0, 1.0:
        step = math.copysign(1e-15 if usual else 1e-100, outside - inside)
        is_between = min(inside, outside) < usual < max(inside, outside)
        if is_between and joint.is_possible(usual - step) and not joint.is_possible(usual + step):
            return usual
    for _ in range(55):
        middle = (inside + outside) / 2
        if joint.is_possible(middle):
            inside = middle
        else:
            outside = middle
    return inside


def _spread_out(centre: float) -> Floats:
    """Points at every scale, about 0 and about the centre."""
    near = centre + np.concatenate([-POWERS[::2], POWERS[1::2]]) * (abs(centre) or 1)
    return np.concatenate([-POWERS, POWERS, near])


def _first_fit(
    joint: Slice, support: Support, candidates: list[Candidate], tried: list[Regression]
) -> Fit | None:
    current = float(joint.current)
    for candidate in candidates:
        lower = max(support.lower, candidate.domain.lower)
        upper = min(support.upper, candidate.domain.upper)
        if not lower <= current <= upper:
            continue
        within = Support(lower, upper)
        points = _spread_out(current)
        if math.isfinite(upper - lower):
            points = lower + (upper - lower) * SHARES
        # A first fit shows where the mass is. The second is made and tested there too.
        first = _regress_within(joint, candidate, points, within)
        fit = candidate.build(first.coefficients, within)
        if fit:
            rng = np.random.default_rng(0)
            draws = [fit.draw(rng) for _ in range(5)]
            points = np.append(points, np.median(draws) + SPREADS * np.std(draws))
            if "precision" in fit.sums:
                candidate = _normal(float(np.median(draws)))
        second = _regress_within(joint, candidate, points, within)
        tried.append(second)
        if second.is_exact and (fit := candidate.build(second.coefficients, within)):
            return fit
    return None


def _regress_within(
    joint: Slice, candidate: Candidate, points: Floats, support: Support
) -> Regression:
    points = np.sort(points[(support.lower < points) & (points < support.upper)])
    fitted = points[::2]
    points = np.concatenate([fitted, points[1::2]])
    statistics = np.column_stack(candidate.statistics(points))
    return regress(joint, points.tolist(), statistics, len(fitted))


def _fit_on_scale(
    joint: Slice, scale: str, has_jacobian: bool, tried: list[Regression]
) -> Fit | None:
    """A Gamma or its kin for exp(x), or a Beta for expit(x)."""
    is_log = scale == "log"
    forward, back = (np.log, np.exp) if is_log else (logit, expit)
    natural = joint.through(forward, back(np.clip(float(joint.current), -30, 30)))

    def with_jacobian(candidate: Candidate) -> Candidate:
        # A density of ln y or logit y has one more power of y, and of 1 − y, than that of y.
        def build(coefficients: Floats, support: Support) -> Fit | None:
            change = np.zeros_like(coefficients[:1])
            change[0, : 1 if is_log else 2] = -1
            return candidate.build(np.vstack([coefficients, change]), support)

        return candidate._replace(build=build) if has_jacobian else candidate

    candidates = [GAMMA, INVERSE_GAMMA, GIG] if is_log else [BETA]
    fit = _first_fit(natural, candidates[0].domain, list(map(with_jacobian, candidates)), tried)
    if fit is None:
        return None
    n_terms = len(joint.names)
    sums = {
        name: Sum(parts[:n_terms], offset + parts[n_terms:].sum())
        for name, (parts, offset) in fit.sums.items()
    }

    def logpdf(x: float) -> float:
        log_jacobian = x if is_log else log_expit(x) + log_expit(-x)
        return fit.logpdf(back(x)) + has_jacobian * log_jacobian

    return Fit(fit.family, sums, fit.parameters, logpdf, lambda rng: forward(fit.draw(rng)), scale)
