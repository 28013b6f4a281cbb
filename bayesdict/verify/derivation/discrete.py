"""The families of one flag, label or count."""

import math

import numpy as np
from scipy import stats
from scipy.special import gammaln

from bayesdict.core.distributions import Categorical
from bayesdict.verify.derivation.slices import Fit, NoFamily, Slice, Sum, from_scipy, regress

MOST_LABELS = 256
COUNTS = np.array([0, 2, 5, 11, 40, 150, 1000, 1, 3, 4, 7, 23, 77, 400])


def fit_discrete(joint: Slice, seen: set[int]) -> Fit:
    """The family of a whole number. ``seen`` holds the values that the cases give its variable."""
    if joint.current.dtype == bool:
        return _finite(joint, [False, True])
    if -1 in seen and seen <= {-1, 1}:
        return _finite(joint, [-1, 1])
    # A negative label would only index from the end.
    labels = range(min(*seen, 0), max(*seen, int(joint.current)) + MOST_LABELS)
    if not joint.is_possible(labels[-1]):
        return _finite(joint, [label for label in labels if joint.is_possible(label)])
    new = max(*seen, int(joint.current)) + 1
    if joint.is_possible(new) and np.allclose(joint(new), joint(labels[-1]), rtol=1e-12, atol=0):
        return _finite(joint, _tables(joint, range(labels[0], new + 1)))
    lowest = next(label for label in labels if joint.is_possible(label))
    if fit := _poisson(joint, lowest):
        return fit
    if seen <= {0, 1}:
        return _finite(joint, [0, 1])
    raise NoFamily(
        "it is a whole number, with no end and no Poisson's form; if it is real, write 1.0 for 1"
    )


def _tables(joint: Slice, labels: range) -> list[int]:
    """In a restaurant every unused label names the same new table, so only one of them counts."""
    new = joint(labels[-1])
    used = [label for label in labels if not np.allclose(joint(label), new, rtol=1e-12, atol=0)]
    return [*filter(joint.is_possible, used), labels[-1]]


def _finite(joint: Slice, values: list) -> Fit:
    values = [value for value in values if joint.is_possible(value)]
    terms = np.array([joint(value) for value in values]).T
    log_weights = Sum(terms - terms[:, :1])
    law = Categorical(log_weights.total)

    def logpdf(value: int) -> float:
        return law.logpdf(values.index(value)) if value in values else -math.inf

    def draw(rng: np.random.Generator) -> int:
        return values[law.draw(rng)]

    if len(values) == 1:
        return Fit("point mass", {}, {}, logpdf, draw)
    if values in ([0, 1], [-1, 1]):
        log_odds = Sum(log_weights.parts[:, 1])
        usual = {"log_odds": log_odds.total, "probability": law.probabilities[1]}
        return Fit("Bernoulli", {"log-odds": log_odds}, usual, logpdf, draw)
    usual = {"values": np.array(values), "probabilities": law.probabilities}
    return Fit("categorical", {"log-weights": log_weights}, usual, logpdf, draw)


def _poisson(joint: Slice, lowest: int) -> Fit | None:
    """It may count up from a least value, as the size of a population does from those seen."""
    statistics = np.column_stack([COUNTS, gammaln(COUNTS + 1)])
    found = regress(joint, (lowest + COUNTS).tolist(), statistics, len(COUNTS) // 2)
    if not (found.is_exact and abs(found.coefficients[:, 1].sum() + 1) < 1e-6):
        return None
    log_rate = Sum(found.coefficients[:, 0])
    rate = math.exp(log_rate.total)
    frozen = stats.poisson(rate, lowest)
    return from_scipy("Poisson", {"log-rate": log_rate}, frozen, rate=rate, lower=lowest)
