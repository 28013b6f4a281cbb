import warnings

import numpy as np
import pytest
from scipy.signal import lfilter

from bayesdict.core.convergence import bulk_ess, r_hat, tail_ess

with warnings.catch_warnings(action="ignore", category=FutureWarning):
    import arviz

SHAPES = {
    "normal": lambda x: x,
    "heavy tails": lambda x: np.sinh(3 * x),
    "a count": np.round,
    "two values": lambda x: (x > 0.7).astype(float),
    "a chain apart": lambda x: x + (np.arange(len(x)) == 0)[:, None],
    "a wide chain": lambda x: x * (1 + 3 * (np.arange(len(x)) == 0))[:, None],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("correlation", [-0.6, 0, 0.9])
@pytest.mark.parametrize("size", [(4, 500), (2, 151), (3, 8)])
def test_the_three_statistics_are_those_of_arviz(shape, correlation, size, rng):
    draws = SHAPES[shape](lfilter([1], [1, -correlation], rng.normal(size=size)))
    with np.errstate(all="ignore"):
        expected = [arviz.rhat(draws), *(arviz.ess(draws, method=m) for m in ("bulk", "tail"))]
    assert [r_hat(draws), bulk_ess(draws), tail_ess(draws)] == pytest.approx(expected)


def test_the_effective_size_of_an_autoregression_is_the_known_one(rng):
    draws = lfilter([1], [1, -0.5], rng.normal(size=(4, 20_000)))
    assert bulk_ess(draws) == pytest.approx(draws.size * (1 - 0.5) / (1 + 0.5), rel=0.1)


def test_a_count_that_folds_to_a_constant_still_has_an_r_hat():
    assert r_hat(np.tile([1.0, 2.0], (4, 50))) == 1
    assert r_hat(np.repeat([[1.0], [2.0]], 50, axis=1)) == np.inf
