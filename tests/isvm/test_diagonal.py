"""The family with a variance for each cluster and column."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import bayesdict
from bayesdict import GibbsISVMClassifier, M2DPMClassifier, VariationalISVMClassifier, isvm
from bayesdict.baselines import DPSVMClassifier
from bayesdict.isvm import conditionals, reference
from bayesdict.isvm.diagonal import Diagonal
from bayesdict.verify.catalogue import check_function
from tests.isvm.cases import mixtures

FAMILY = Diagonal([0.5, -1], [0.4, 2], shape=1.5, weight=0.6)
WITH_A_GATE = "cluster_mean log_predictive log_marginal assignment collapsed_assignment".split()


@pytest.mark.parametrize("module", [conditionals, reference], ids=["cython", "python"])
@pytest.mark.parametrize("name", [*WITH_A_GATE, "allocation", "gate_ratio"])
@given(st.data())
def test_each_function_agrees_with_the_target(module, name, data):
    """Checks :eq:`isvm-diagonal-mu`, :eq:`isvm-diagonal-marginal`."""
    mixture = data.draw(mixtures(families=["diagonal"]))
    check_function(name, getattr(module, name), [mixture]).assert_passed()


def test_the_densities_equal_scipys(rng):
    """Checks :eq:`isvm-diagonal-likelihood`, :eq:`isvm-diagonal-predictive`."""
    X, means, variances = rng.normal(size=(4, 2)), np.array([0.2, 1]), np.array([0.7, 3])
    T, mu = FAMILY.statistics(X), np.append(means, variances)
    likelihood = stats.norm.logpdf(X, means, variances**0.5).sum(axis=1)
    assert_allclose(FAMILY.log_likelihood(T, mu[None])[:, 0], likelihood)
    prior = stats.invgamma.logpdf(variances, 1.5, scale=FAMILY.B)
    prior += stats.norm.logpdf(means, FAMILY.A, (variances / 0.6) ** 0.5)
    assert FAMILY.prior().logpdf(mu) == pytest.approx(prior.sum())
    mean, weight, shape, rate = FAMILY.posterior(3, T[1:].sum(axis=0))
    student = stats.t.logpdf(X[0], 2 * shape, mean, (rate * (1 + 1 / weight) / shape) ** 0.5)
    assert FAMILY.log_predictive(T[0], 3, T[1:].sum(axis=0)) == pytest.approx(student.sum())


@pytest.mark.parametrize("scheme", ["collapsed", "printed"])
def test_one_seed_gives_one_chain_on_both_backends(scheme, rng):
    X, y = rng.normal(size=(12, 2)).round(1), np.arange(12) % 3
    prior = isvm.Prior(Diagonal.for_data(X))
    chains = [
        isvm.sample(X, y, prior, 15, backend, seed=0, split_merge=5, scheme=scheme)
        for backend in ("cython", "reference")
    ]
    for compiled, plain in zip(*chains, strict=True):
        assert_array_equal(compiled.z, plain.z)
        assert_allclose(compiled.mu, plain.mu, rtol=1e-8)


def test_it_finds_clusters_that_differ_only_in_their_spreads(rng, tmp_path):
    truth = np.arange(200) % 2
    stds = np.array([[0.3, 0.3, 0.3, 3, 3, 3], [3, 3, 3, 0.3, 0.3, 0.3]])
    X = np.column_stack([np.full(200, 7), rng.normal(100, stds[truth])])
    model = GibbsISVMClassifier("diagonal", 40, n_chains=1, random_state=0).fit(X, X[:, 1] > 100)
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    k = model.labels_[0]
    assert_allclose(model.cluster_centers_[k], [7, *[100] * 6], atol=1.2)
    found = model.draws_["cluster_stds"][0, -1, model.draws_["labels"][0, -1, 0]]
    assert_allclose(found, [0, *stds[0]], rtol=0.5)
    bayesdict.save(model, tmp_path / "model")
    assert_array_equal(bayesdict.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("n_copies", [1, 100])
def test_no_variance_falls_to_zero(n_copies, rng):
    """On a constant column, a column of two values, repeated rows, and a row far from all."""
    X = np.column_stack([np.ones(20), np.arange(20) % 2, rng.normal(size=20)])
    X = np.vstack([np.repeat(X, n_copies, axis=0), [1, 0, 9]])
    family = Diagonal.for_data(X)
    *_, last = isvm.sample(X, np.arange(len(X)) % 2, isvm.Prior(family), 30, seed=0)
    least = last.mu[:, 3:].min(axis=0)
    assert np.all(least > [0.02, 0.01, 0.002])


@pytest.mark.parametrize("kind", [M2DPMClassifier, DPSVMClassifier, VariationalISVMClassifier])
def test_the_optimisers_refuse_it_with_a_reason(kind):
    with pytest.raises(ValueError, match=r"only the samplers.*variance fixed"):
        kind(family="diagonal").fit(np.eye(4), [0, 1, 0, 1])
