from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from bayesdict import isvm
from bayesdict.core import Gamma, InverseGamma, Noise
from bayesdict.isvm import families, reference
from bayesdict.isvm.chain import ISVMChain
from bayesdict.isvm.sweep import sweep
from bayesdict.verify.models.isvm.cases import MIXTURES, rows_of, tiny_mixture
from tests.isvm.cases import mixtures


@given(mixtures())
def test_the_traced_log_joint_is_the_target(mixture):
    traced = ISVMChain(*mixture, Noise(0), 1, "cython").trace["log_joint"]
    assert traced == [pytest.approx(isvm.log_joint(*mixture), rel=1e-9, abs=1e-7)]


@pytest.mark.parametrize("proposals", [(1, 0), (0, 1)], ids=["cheap", "informed"])
@pytest.mark.parametrize("case", MIXTURES)
def test_both_backends_split_and_merge_alike(case, proposals):
    state, data, prior = tiny_mixture(case)
    plain, counts = state.copy(), []
    for number in range(100):
        for run, each in (sweep, state), (reference.sweep, plain):
            run(each, data, prior, Noise(0, sweep=number), False, *proposals)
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
@pytest.mark.parametrize("scheme", ["collapsed", "printed"])
def test_one_seed_gives_one_chain_on_both_backends(scheme, name, n_classes, rng):
    """Checks :eq:`isvm-sure`, which only the compiled sweep uses."""
    rows, labels = rows_of(name, (12, 2), rng), np.arange(12) % n_classes
    features = rng.normal(size=(12, 3)) * (np.arange(12) > 0)[:, None]
    variance = InverseGamma(2, 1) if name == "gaussian" else None
    prior = isvm.Prior(families.FAMILIES[name].for_data(rows), 0.5, 2, 1.3, Gamma(4, 1), variance)
    chains = [
        isvm.sample(
            rows, labels, prior, 25, backend, seed=0, U=features, split_merge=4.5, scheme=scheme
        )
        for backend in ("cython", "reference")
    ]
    for compiled, plain in zip(*chains, strict=True):
        assert_array_equal(compiled.z, plain.z)
        for part in "mu", "eta", "alpha", "variance":
            assert_allclose(getattr(compiled, part), getattr(plain, part), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_informed_move_alone_repairs_large_clusters(n_classes, rng):
    truth, e = np.arange(1500) % 3, rng.normal(size=(1500, 2))
    labels = np.argmax(
        3 * e @ rng.normal(size=(2, n_classes)) + rng.gumbel(size=(1500, n_classes)), 1
    )
    data = isvm.Data(12 * truth[:, None] + e, labels, np.column_stack([e, np.ones(1500)]))
    prior = isvm.Prior(families.Gaussian([12.0, 12.0], 100), c=0.1)
    # The first two true clusters are lumped together, and the third is cut in two at random.
    z = np.where(truth < 2, 0, 1 + np.arange(1500) % 2)
    scores = []
    for seed in range(4):
        state = isvm.State(z.copy(), np.zeros((3, 2)), np.zeros((3, data.n_scores, 3)))
        for number in range(150):
            sweep(state, data, prior, Noise(seed, sweep=number), reassign=False, n_informed=1)
        scores.append(adjusted_rand_score(truth, state.z))
    # A quarter of such chains leave a few dozen stray rows, which the Gibbs step would mend.
    assert adjusted_rand_score(truth, z) < 0.5 < 0.95 < np.mean(scores)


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


def test_both_backends_thin_large_blocks_and_pass_the_neighbours_alike(rng):
    X = rng.normal(size=(150, 2)) + 6 * (np.arange(150) % 3)[:, None]
    prior = isvm.Prior(families.Gaussian.for_data(X))
    compiled, plain = (
        list(isvm.sample(X, np.arange(150) % 2, prior, 2, backend, seed=0, split_merge=30))[-1]
        for backend in ("cython", "reference")
    )
    assert len(plain.mu) > 2
    assert_array_equal(compiled.z, plain.z)


@pytest.mark.parametrize("n_rows", [2, 70, 2500])
def test_neighbours_are_other_rows_from_the_nearest_on(n_rows, rng):
    X = rng.normal(size=(n_rows, 3))
    neighbours = isvm.Data(X, np.arange(n_rows) % 2).neighbours
    distances = np.linalg.norm(X[neighbours] - X[:, None], axis=2)
    assert distances.min() > 0
    assert (np.diff(distances) >= 0).all()
    assert np.mean(neighbours[:, 0] == KDTree(X).query(X, 2)[1][:, 1]) > 0.85


@pytest.mark.parametrize(("proposals", "do_meet"), [((1000, 1), True), ((0, 0), False)])
def test_chains_from_far_apart_starts_meet_only_with_the_moves(proposals, do_meet):
    X, y = load_breast_cancer(return_X_y=True)
    data = isvm.Data(scale(X[:200]), y[:200])
    prior = isvm.Prior(families.Gaussian.for_data(data.X), variance=InverseGamma(2, 1))
    means = []
    for K in 1, 200:
        state = isvm.State(np.arange(200) % K, np.zeros((K, 30)), np.zeros((K, 1, 31)))
        counts = []
        for number in range(160):
            sweep(state, data, prior, Noise(0, K, number), True, *proposals, "collapsed")
            counts.append(len(state.mu))
        means.append(np.mean(counts[80:]))
    assert (means[0] == pytest.approx(means[1], rel=0.05)) == do_meet


@pytest.mark.parametrize("backend", ["cython", "reference"])
def test_the_variance_comes_from_far_away_in_a_few_sweeps(backend, rng):
    X = rng.normal(0, 1e-3, (40, 5))
    prior = isvm.Prior(families.Gaussian.for_data(X), variance=InverseGamma(1, 1e-6))
    *_, last = isvm.sample(X, np.arange(40) % 2, prior, 10, backend, seed=0, split_merge=0)
    assert 3e-7 < last.variance < 3e-6


def test_sample_refuses_what_is_not_a_prior():
    with pytest.raises(ValueError, match="prior must be a Prior, such as"):
        isvm.sample(np.eye(2), [0, 1], None)
