"""More columns than rows: the short ways give what the long ways give."""

from dataclasses import replace
from unittest.mock import Mock, patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayesdict import M2DPMClassifier, isvm, m2dpm, variational
from bayesdict.core import MultivariateNormal, Noise, householder, theorem_1
from bayesdict.isvm import conditionals, reference, sweep, wide
from bayesdict.isvm.families import Gaussian
from bayesdict.verify.models.isvm.cases import tiny_mixture
from bayesdict.verify.models.isvm.enumeration import check_enumeration
from tests.isvm.cases import mixtures
from tests.strategies import generators, precisions


@pytest.fixture(autouse=True, scope="module")
def small_problems_are_turned_too():
    with patch.object(wide, "FEW_WEIGHTS", 0), patch.object(householder, "BLOCK_ROWS", 4):
        yield


def wide_problem(n, width, n_classes, rng):
    """Three clusters, with a repeated row and a row of zeros."""
    U = rng.normal(size=(n, width))
    U[1], U[2] = U[0], 0
    X = rng.normal(size=(n, 2)) + 2 * (np.arange(n) % 3)[:, None]
    return isvm.Data(X, rng.permutation(n) % n_classes, U), isvm.Prior(Gaussian([2, 2], 4), nu=0.4)


@pytest.mark.parametrize("module", [conditionals, reference], ids=["cython", "python"])
@given(mixtures(classes=[2], scales=precisions), precisions, st.integers(1, 12), generators)
def test_the_draw_among_the_members_is_theorem_1(module, mixture, typical_omega, width, rng):
    """Checks :eq:`isvm-eta-members`. It is linear in its normals, so its law is known exactly."""
    _, data, prior = mixture
    n, y, c = len(data.U), 2.0 * data.labels - 1, prior.c
    U, margins = rng.normal(size=(n, width)), rng.normal(size=n)
    omega = typical_omega * rng.uniform(0.5, 2, n)
    belief = MultivariateNormal(np.zeros(width), np.eye(width) / prior.nu**2)
    expected = theorem_1(belief, c * y[:, None] * U, 0, np.diag(1 / omega), omega + c * margins)
    mean, *moved = (
        module.classifier_from_members(U, y, margins, omega, prior, normals)
        for normals in np.eye(1 + width + n)[:, 1:]
    )
    white = (np.array(moved) - mean) @ np.linalg.cholesky(expected.precision)
    # A solve is only as exact as its matrix is well conditioned.
    rounding = 1e-13 * (1 + (c * prior.nu) ** 2 * np.sum(U**2) / omega.min())
    assert_allclose(mean, expected.mean, rtol=1e-9, atol=rounding * np.abs(expected.mean).max())
    assert_allclose(white.T @ white, np.eye(width), atol=1e-9 + rounding)


def test_both_twins_draw_alike_on_thousands_of_columns(rng):
    U, ones, prior = rng.normal(size=(3, 2500)), np.ones(3), isvm.Prior(Gaussian([0]))
    cluster = U, ones, ones, ones, prior, rng.normal(size=2503)
    draws = [module.classifier_from_members(*cluster) for module in (conditionals, reference)]
    assert_allclose(*draws, atol=1e-12)


@given(st.integers(3, 40), st.integers(1, 50), generators)
def test_the_span_keeps_scores_and_lengths(n, width, rng):
    """Checks :eq:`isvm-span`."""
    U, eta = wide_problem(n, width, 2, rng)[0].U, rng.normal(size=(2, 3, width))
    span = wide.Span(U, 3)
    assert span.rows.shape == (n, min(n, width) if width > 16 else width)
    inside, outside = span.inside(eta), rng.normal(size=(2, 3, span.n_left_out))
    rebuilt = span.weights(inside, outside)
    assert_allclose(inside @ span.rows.T, eta @ U.T, atol=1e-12)
    assert_allclose(rebuilt @ U.T, eta @ U.T, atol=1e-12)
    assert_allclose(np.sum(rebuilt**2), np.sum(inside**2) + np.sum(outside**2))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("n", "width"), [(10, 30), (45, 18)], ids=["all few", "some few"])
def test_one_seed_gives_one_wide_chain_on_both_backends(n, width, n_classes, rng):
    data, prior = wide_problem(n, width, n_classes, rng)
    chains = [
        isvm.sample(data.X, data.labels, prior, 15, backend, seed=0, U=data.U, split_merge=2)
        for backend in ("cython", "reference")
    ]
    for compiled, plain in zip(*chains, strict=True):
        assert_array_equal(compiled.z, plain.z)
        assert_allclose(compiled.eta, plain.eta, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "n_moves"), [("three classes", 0), ("three rows", 4)])
def test_a_wide_chain_matches_exact_enumeration(name, n_moves, rng):
    """The tiny problem's two columns are turned into twenty, which changes no score."""
    state, data, prior = tiny_mixture(name)
    axes = np.linalg.qr(rng.normal(size=(20, 2)))[0]
    turned = replace(state.copy(), eta=state.eta @ axes.T)
    run = sweep.Sweeper(turned, isvm.Data(data.X, data.labels, data.U @ axes.T), prior).run
    unseen = []

    def step(state, data, prior, rng):
        run(rng, not n_moves, n_moves)
        unseen.append(np.mean((turned.eta - turned.eta @ axes @ axes.T) ** 2) * 20 / 18)
        return replace(turned, eta=turned.eta @ axes)

    check_enumeration(step, state, data, prior, 5000 if n_moves else 20_000).assert_passed()
    assert np.mean(unseen) == pytest.approx(prior.nu**2, rel=0.02)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", [m2dpm, variational])
def test_an_optimiser_takes_the_same_steps_in_the_span(model, n_classes, rng, monkeypatch):
    data, prior = wide_problem(12, 30, n_classes, rng)
    settings = prior if model is variational else m2dpm.Settings(prior.family, nu=0.4, penalty=3)
    short = model.minimise(data, settings, np.arange(12) % 3, max_iter=3)
    assert model.objective(short.state, data, settings) == pytest.approx(short.objectives[-1])
    monkeypatch.setattr(wide, "NARROW", 30)
    long = model.minimise(data, settings, np.arange(12) % 3, "reference", max_iter=3)
    assert_allclose(short.objectives, long.objectives, rtol=1e-8)
    assert_allclose(short.state.eta, long.state.eta, atol=1e-6)


def test_m2dpms_starts_predict_alike_from_their_shared_span(rng, monkeypatch):
    X, y = rng.normal(size=(20, 30)), np.arange(20) % 3
    model = M2DPMClassifier(n_starts=2, random_state=0)
    short = model.fit(X[:12], y[:12]).predict_proba(X)
    monkeypatch.setattr(wide, "NARROW", 31)
    assert_allclose(short, model.fit(X[:12], y[:12]).predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("run", [sweep.sweep, reference.sweep], ids=["cython", "python"])
def test_a_huge_column_does_not_drown_the_others(run, rng, monkeypatch):
    data, prior = wide_problem(6, 20, 2, rng)
    data.U[:, 0] *= 1e10
    state = isvm.State(np.zeros(6, dtype=np.intp), np.zeros((1, 2)), np.zeros((1, 1, 20)))
    long = state.copy()
    run(state, data, prior, Noise(0), reassign=False)
    monkeypatch.setattr(reference, "most_members", Mock(return_value=0))
    reference.sweep(long, data, prior, Noise(0), reassign=False)
    assert_allclose(state.eta, long.eta, rtol=1e-6)


def test_no_matrix_has_a_row_and_a_column_for_each_of_a_million_columns(rng):
    data, prior = wide_problem(4, 10**6, 2, rng)
    prior = replace(prior, nu=1e-3)
    *_, last = isvm.sample(data.X, data.labels, prior, 1, seed=0, U=data.U, split_merge=1)
    assert last.eta.std() == pytest.approx(1e-3, rel=0.01)
    with pytest.raises(MemoryError, match="Lower nu, or scale the columns"):
        next(isvm.sample(data.X, data.labels, replace(prior, nu=100), U=data.U))
