"""The day on which a rate changed.

    before ~ Gamma(4, 1),    after ~ Gamma(2, 1),    day is equally likely to be 1, 2, 3, 4 or 5.

data[i] ~ Poisson(before) for i < day, and Poisson(after) from then on, for i = 0, ..., 5. The state
is a dict of ``before``, ``after`` and ``day``.
"""

import numpy as np
from numpy.random import Generator

from bayesdict.core import Categorical, Gamma


def rate(counts: np.ndarray, shape: float) -> Gamma:
    """The conditional of the rate of these counts, under the prior Gamma(shape, 1)."""
    return Gamma(shape + counts.sum(), 1 + len(counts))


def change(data: np.ndarray, before: float, after: float) -> Categorical:
    """The conditional of day − 1, for any number of counts."""
    log_ratios = data * np.log(before / after) - (before - after)
    return Categorical(np.cumsum(log_ratios[:-1]))


def simulate(rng: Generator) -> tuple[dict, np.ndarray]:
    before, after, day = rng.gamma(4), rng.gamma(2), int(rng.integers(1, 6))
    data = rng.poisson(np.where(np.arange(6) < day, before, after))
    return {"before": before, "after": after, "day": day}, data


def inputs_rate(rng: Generator) -> tuple:
    return rng.poisson(3, size=rng.integers(1, 6)), rng.gamma(3)


def inputs_change(rng: Generator) -> tuple:
    return rng.poisson(3, size=rng.integers(3, 8)), rng.gamma(4), rng.gamma(2)
