from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayesdict import isvm
from bayesdict.core import Gamma, InverseGamma, Noise
from bayesdict.isvm import families, reference
from bayesdict.isvm.chain import ISVMChain
from bayesdict.isvm.sweep import sweep
from bayesdict.verify.models.isvm.cases import MIXTURES, rows_of, tiny_mixture
from tests.isvm.cases import mixtures


@pytest.mark.parametrize("name", families.FAMILIES)
@settings(max_examples=15)
@given(st.data())
def test_the_block_weights_and_their_proposals_multiply_to_the_target(name, drawn):
    """Checks :eq:`isvm-block`."""
    state, data, prior = drawn.draw(mixtures(families=[name]))
    prior, total = replace(prior, alpha=None, variance=None), 0
    for k, (mu, eta) in enumerate(zip(state.mu, state.eta, strict=True)):
        rows = np.flatnonzero(state.z == k)
        total += np.log(state.alpha) + reference._weigh(rows, eta, state, data, prior, None)[0]
        total += reference._proposal(rows, data, prior)[1].logpdf(eta.ravel())
        law = prior.family.posterior(len(rows), data.X[rows].sum(axis=0), state.variance)
        total += law.logpdf(mu)
    total -= np.log(state.alpha + np.arange(len(data.X))).sum()
    assert total == pytest.approx(isvm.log_joint(state, data, prior), rel=1e-9, abs=1e-7)


@given(mixtures())
def test_the_traced_log_joint_is_the_target(mixture):
    traced = ISVMChain(*mixture, Noise(0), 1, "cython").trace["log_joint"]
    assert traced == [pytest.approx(isvm.log_joint(*mixture), rel=1e-9, abs=1e-7)]


@pytest.mark.parametrize("case", MIXTURES)
def test_both_backends_split_and_merge_alike(case):
    state, data, prior = tiny_mixture(case)
    plain, counts = state.copy(), []
    for number in range(100):
        for run, each in (sweep, state), (reference.sweep, plain):
            run(each, data, prior, Noise(0, sweep=number), reassign=False, n_split_merge=1)
        assert_array_equal(state.z, plain.z)
        assert_allclose(state.mu, plain.mu, rtol=1e-9, atol=1e-9)
        assert_allclose(state.eta, plain.eta, rtol=1e-9, atol=1e-9)
        counts.append(len(state.mu))
    assert set(np.diff(counts)) == {-1, 0, 1}


def test_with_the_likelihood_off_the_clusters_follow_the_restaurant(rng):
    data = isvm.Data(np.zeros((10, 2)), np.arange(10) % 2)
    prior = isvm.Prior(families.Multinomial([1.0, 1.0]), c=1e-12)
    states = isvm.sample(data.X, data.labels, prior, 10_000, seed=0, split_merge=0)
    assert np.mean([len(state.mu) for state in states]) == pytest.approx(2.929, abs=0.08)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", families.FAMILIES)
def test_one_seed_gives_one_chain_on_both_backends(name, n_classes, rng):
    rows, labels = rows_of(name, (12, 2), rng), np.arange(12) % n_classes
    features = rng.normal(size=(12, 3)) * (np.arange(12) > 0)[:, None]
    variance = InverseGamma(2, 1) if name == "gaussian" else None
    prior = isvm.Prior(families.FAMILIES[name].for_data(rows), 0.5, 2, 1.3, Gamma(4, 1), variance)
    chains = [
        isvm.sample(rows, labels, prior, 50, backend, seed=0, U=features, split_merge=1.5)
        for backend in ("cython", "reference")
    ]
    for compiled, plain in zip(*chains, strict=True):
        assert_array_equal(compiled.z, plain.z)
        for part in "mu", "eta", "alpha", "variance":
            assert_allclose(getattr(compiled, part), getattr(plain, part), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_split_merge_alone_repairs_large_clusters(n_classes, rng):
    truth, e = np.arange(1500) % 3, rng.normal(size=(1500, 2))
    labels = np.argmax(
        3 * e @ rng.normal(size=(2, n_classes)) + rng.gumbel(size=(1500, n_classes)), 1
    )
    data = isvm.Data(12 * truth[:, None] + e, labels, np.column_stack([e, np.ones(1500)]))
    prior = isvm.Prior(families.Gaussian([12.0, 12.0], 100), c=0.1)
    # The first two true clusters are lumped together, and the third is cut in two at random.
    z = np.where(truth < 2, 0, 1 + np.arange(1500) % 2)
    state = isvm.State(z, np.zeros((3, 2)), np.zeros((3, data.n_scores, 3)))
    for number in range(150):
        sweep(state, data, prior, Noise(0, sweep=number), reassign=False, n_split_merge=1)
    assert len(set(zip(truth, state.z, strict=True))) == len(state.mu) == 3


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("z", np.array([0, 0, 0, 0, 1]), "state.z must hold integers from 0 to 0"),
        ("z", np.zeros(5), "state.z must be"),
        ("eta", np.zeros((1, 1, 3)), "state.eta must be"),
        ("alpha", 0, "state.alpha must be"),
    ],
)
def test_the_compiled_sweep_refuses_a_misshapen_state(field, value, message):
    state, data, prior = tiny_mixture("gaussian")
    with pytest.raises(ValueError, match=message):
        sweep(replace(state, **{field: value}), data, prior, Noise(0))


def test_sample_refuses_what_is_not_a_prior():
    with pytest.raises(ValueError, match="prior must be a Prior, such as"):
        isvm.sample(np.eye(2), [0, 1], None)
