import numpy as np
from hypothesis import given
from numpy.testing import assert_allclose

from bayesdict.core import MultivariateNormal, theorem_1
from tests.strategies import generators, sizes


def covariance(size, rng):
    root = rng.normal(size=(size, size))
    return root @ root.T + 0.1 * np.eye(size)


@given(sizes, sizes, generators)
def test_theorem_1_equals_conditioning_the_joint_gaussian(n, m, rng):
    """Checks :eq:`theorem-1`."""
    mean, prior_cov, noise_cov = rng.normal(size=n), covariance(n, rng), covariance(m, rng)
    A, b, y = rng.normal(size=(m, n)), rng.normal(size=m), rng.normal(size=m)
    gain = prior_cov @ A.T @ np.linalg.inv(A @ prior_cov @ A.T + noise_cov)

    prior = MultivariateNormal(mean, np.linalg.inv(prior_cov))
    posterior = theorem_1(prior, A, b, np.linalg.inv(noise_cov), y)

    assert_allclose(posterior.mean, mean + gain @ (y - A @ mean - b), atol=1e-9)
    assert_allclose(np.linalg.inv(posterior.precision), prior_cov - gain @ A @ prior_cov, atol=1e-9)
