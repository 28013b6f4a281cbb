import numpy as np
import pytest
from scipy import stats
from scipy.special import digamma, polygamma

from bayesdict.core import Bernoulli, Beta, Gamma, MultivariateNormal, Normal

PAIRS = [
    (Normal(1.0, 4.0), stats.norm(1, 0.5)),
    (Gamma(3.0, 2.0), stats.gamma(3, scale=0.5)),
    (Gamma(0.2, 5.0), stats.gamma(0.2, scale=0.2)),
    (Beta(2.0, 5.0), stats.beta(2, 5)),
    (Beta(0.3, 0.8), stats.beta(0.3, 0.8)),
]


@pytest.mark.parametrize(("ours", "scipys"), PAIRS)
def test_log_density_equals_scipys(ours, scipys):
    x = np.array([0.1, 0.4, 0.9])
    assert ours.logpdf(x) == pytest.approx(scipys.logpdf(x).sum())


@pytest.mark.parametrize(("ours", "scipys"), PAIRS)
def test_draws_follow_the_density(ours, scipys, rng):
    assert stats.kstest([ours.draw(rng) for _ in range(10_000)], scipys.cdf).pvalue > 1e-4


def test_bernoulli(rng):
    coins = Bernoulli(np.full(40_000, np.log(1 / 3)))
    assert coins.draw(rng).mean() == pytest.approx(0.25, abs=0.01)
    assert Bernoulli(np.log(1 / 3)).logpdf([1, 0, 0]) == pytest.approx(np.log(0.25 * 0.75**2))
    assert Bernoulli(-1e9).logpdf(True) == -1e9


def test_multivariate_normal(rng):
    mean, cov = np.array([1.0, -2.0]), np.array([[2.0, 1.2], [1.2, 1.0]])
    law = MultivariateNormal(mean, np.linalg.inv(cov))
    assert law.logpdf(np.ones(2)) == pytest.approx(stats.multivariate_normal(mean, cov).logpdf(1))
    gaps = np.array([law.draw(rng) for _ in range(5000)]) - mean
    distances = np.sum(gaps @ law.precision * gaps, axis=1)
    assert stats.kstest(distances, stats.chi2(2).cdf).pvalue > 1e-4


def test_a_beta_draw_below_the_smallest_float_keeps_its_logit(rng):
    law, n = Beta(1 / 700, 16.0), 10_000
    logits = np.array([law.draw_logit(rng) for _ in range(n)])
    error = np.sqrt(polygamma(1, law).sum() / n)
    assert logits.min() < -1000
    assert logits.mean() == pytest.approx(digamma(law.a) - digamma(law.b), abs=4 * error)
    assert np.isfinite(law.logpdf_at_logit(logits))


def test_a_vague_gamma_draw_is_positive(rng):
    assert min(Gamma(1e-6, 1e-6).draw(rng) for _ in range(100)) == 1e-100
