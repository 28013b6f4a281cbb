from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.special import logit, ndtri

from bayesdict import jbdc
from bayesdict.core import Noise
from bayesdict.jbdc import reference
from bayesdict.jbdc._kernel import codes, trace
from bayesdict.jbdc.model import COINS, SHARED
from bayesdict.jbdc.sweep import SMALLEST_THREADED, draw_codes, sweep
from bayesdict.jbdc.trace import sums_of, traced
from bayesdict.verify.models.jbdc.sweeps import jbdc_invariance

PROPER = jbdc.Prior(a=2, b=3, c=4, d=3, e=5, f=2, lambda_phi=1.5, lambda_psi=0.7)
# The scheme, the threshold of its route by bounds, gaps, and the label channel.
# Gaps send Φ by its residuals; Ψ, and Φ without gaps, go by the sums.
ROUTES = {
    "printed by product": ("printed", 0, False, True),
    "printed by product, unlabelled": ("printed", 0, False, False),
    "printed lazily": ("printed", 2, False, True),
    "printed with gaps": ("printed", 0, True, True),
    "printed with gaps, unlabelled": ("printed", 0, True, False),
    "collapsed by product": ("collapsed", 0, False, True),
    "collapsed by product, unlabelled": ("collapsed", 0, False, False),
    "collapsed by bounds": ("collapsed", np.inf, False, True),
    "collapsed by bounds, unlabelled": ("collapsed", np.inf, False, False),
    "collapsed with gaps": ("collapsed", 0, True, True),
    "collapsed with gaps, unlabelled": ("collapsed", 0, True, False),
}
both_schemes = pytest.mark.parametrize("scheme", ["printed", "collapsed"])
slow = partial(pytest.param, marks=pytest.mark.slow)


def assert_same_state(first, second, tolerance=0.0):
    assert_array_equal(first.z, second.z)
    for name, value in asdict(first).items():
        assert_allclose(value, getattr(second, name), rtol=tolerance, atol=tolerance, err_msg=name)


@pytest.fixture(params=ROUTES)
def route(request, monkeypatch):
    """A scheme, and a maker of problems that the kernel must take by this route."""
    scheme, lazy_below, gaps, label_channel = ROUTES[request.param]
    monkeypatch.setattr(codes, "LAZY_BELOW", lazy_below)
    monkeypatch.setattr(codes, "BOUNDS_BELOW", lazy_below)

    def problem(n_rows, width, n_atoms, rng):
        observed = rng.random((n_rows, width)) < 0.7 if gaps else None
        options = {"observed": observed, "label_channel": label_channel}
        state, data = jbdc.simulate(np.arange(n_rows) % 3, width, n_atoms, PROPER, rng, **options)
        # Far from the truth, with many atoms in each row, so that much changes in a sweep.
        state.z, state.logit_pi[:] = rng.random(state.z.shape) < 0.3, 0
        return state, data

    return scheme, problem


@pytest.mark.parametrize(
    ("n_rows", "width", "n_atoms", "n_sweeps"),
    [(9, 5, 6, 12), (131, 5, 3, 2), (4, 40, 135, 2)],
    ids=["many sweeps", "two chunks", "long vectors"],
)
def test_every_route_makes_the_draws_of_the_reference(route, n_rows, width, n_atoms, n_sweeps, rng):
    """Checks :eq:`jbdc-scan`."""
    scheme, problem = route
    compiled, data = problem(n_rows, width, n_atoms, rng)
    if scheme == "collapsed":
        compiled.s *= compiled.z
        compiled.t *= compiled.z
    plain, before = compiled.copy(), compiled.z.copy()
    for number in range(n_sweeps):
        sums = sweep(compiled, data, PROPER, Noise(0, 0, number), scheme)
        expected = reference.sweep(plain, data, PROPER, Noise(0, 0, number), scheme)
        assert_same_state(compiled, plain, tolerance=1e-9)
        for returned, recomputed in zip(sums, expected, strict=True):
            assert_allclose(returned, recomputed, rtol=1e-9)
    assert (compiled.z > before).any(), "No atom was switched on."
    assert (compiled.z < before).any(), "No atom was switched off."


@pytest.mark.parametrize(
    ("scheme", "lazy_below"),
    [("printed", 0), ("printed", 2), ("collapsed", 0), ("collapsed", np.inf)],
    ids=["printed by product", "printed lazily", "collapsed by product", "collapsed by bounds"],
)
@pytest.mark.parametrize(
    ("n_rows", "n_atoms", "prior"),
    [(9, 6, PROPER), (6, 8, None), slow(131, 3, PROPER), slow(4, 70, PROPER)],
)
def test_one_seed_gives_one_chain_on_both_backends(
    scheme, lazy_below, n_rows, n_atoms, prior, rng, monkeypatch
):
    """Checks :eq:`jbdc-scan`."""
    monkeypatch.setattr(codes, "LAZY_BELOW", lazy_below)
    monkeypatch.setattr(codes, "BOUNDS_BELOW", lazy_below)
    Y, labels = rng.normal(size=(n_rows, 5)), np.arange(n_rows) % 3
    chains = [
        jbdc.sample(Y, labels, n_atoms, prior, 50, scheme, backend, seed=0)
        for backend in ("cython", "reference")
    ]
    for compiled, plain in zip(*chains, strict=True):
        assert_same_state(compiled, plain, tolerance=1e-9)


@pytest.mark.slow
@both_schemes
@pytest.mark.parametrize("problem", ["gaps", "no h"])
def test_geweke(scheme, problem):
    """Checks :eq:`jbdc-scan` and :eq:`jbdc-model`. The batteries have complete data."""
    jbdc_invariance(sweep, scheme, problem, n_replicates=2000, n_steps=3).assert_passed()


@pytest.mark.parametrize(
    "n_threads", [2, 3, 150], ids=["two", "three", "more than atoms or chunks"]
)
def test_threads_change_nothing(route, n_threads, rng):
    scheme, problem = route
    one, data = problem(900, 21, 70, rng)
    assert one.z.size >= SMALLEST_THREADED
    many = one.copy()
    for number in range(4):
        sweep(one, data, PROPER, Noise(0, 0, number), scheme, 1)
        sweep(many, data, PROPER, Noise(0, 0, number), scheme, n_threads)
    assert_same_state(one, many)


@pytest.mark.parametrize("route", [name for name in ROUTES if "collapsed" in name], indirect=True)
def test_the_collapsed_scheme_never_reads_an_inactive_weight(route, rng):
    scheme, problem = route
    clean, data = problem(30, 5, 6, rng)
    spoiled = clean.copy()
    spoiled.s[~spoiled.z] = np.nan
    if data.label_channel:  # Otherwise t is never drawn.
        spoiled.t[~spoiled.z] = np.nan
    for state in clean, spoiled:
        sweep(state, data, PROPER, Noise(0), scheme)
        state.s[~state.z] = state.t[~state.z] = 0
    assert_same_state(clean, spoiled)


@both_schemes
def test_the_sweep_returns_the_sums_of_its_new_state(scheme, rng):
    state, data = jbdc.simulate(np.arange(200) % 3, 6, 5, PROPER, rng)
    state.s *= state.z
    sums = sweep(state, data, PROPER, Noise(0), scheme)
    for returned, recomputed in zip(sums, sums_of(state, data), strict=True):
        assert_allclose(returned, recomputed, rtol=1e-10)
    assert (state.s[~state.z] == 0).all() == (scheme == "collapsed")


def test_a_residual_that_all_but_vanishes_in_a_sweep_is_still_summed_exactly(route, rng):
    scheme, problem = route
    state, data = problem(30, 1, 6, rng)
    state.lambda_y, state.logit_pi[:] = 1e14, 1e20
    sums = sweep(state, data, PROPER, Noise(0), scheme)
    assert 0 < sums.y_squares < 1e-10
    assert sums.y_squares == pytest.approx(sums_of(state, data).y_squares, rel=1e-6, abs=0)


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_the_bounds_allow_for_single_precision(scale, rng, monkeypatch):
    """Each row, a class of its own, passes atom 1's threshold by a hair among terms of 1e8."""
    monkeypatch.setattr(codes, "BOUNDS_BELOW", np.inf)
    state, data = jbdc.simulate(np.arange(40), 20, 2, PROPER, rng, label_channel=False)
    data.Y[:], state.phi[:] = 1e4 * scale * rng.normal(size=data.Y.shape), scale * state.phi
    state.z[:], state.lambda_y = False, scale**-2
    none, thresholds = np.zeros(0), logit(Noise(0).stream(COINS).random((40, 2))[:, 1])
    for i, r in enumerate(data.Y):
        given = state.lambda_s[i], 1, state.phi[1], none, r, none, state.lambda_y, 1
        evidence = reference.collapsed_inclusion(0, *given).log_odds
        state.logit_pi[i] = -1e20, thresholds[i] - evidence + 1e-3
    draw_codes(state, data, Noise(0), "collapsed", 1)
    assert state.z[:, 1].all()


def test_the_bounds_allow_for_the_atoms_drawn_before(rng, monkeypatch):
    """Atom 1 is at right angles to the row, and is wanted only once atom 0 is on."""
    monkeypatch.setattr(codes, "BOUNDS_BELOW", np.inf)
    state, data = jbdc.simulate([0], 2, 2, PROPER, rng, label_channel=False)
    data.Y[:], state.phi[:], state.z[:], state.logit_pi[:] = [100, 0], [[1, 1], [0, 1]], False, -50
    state.lambda_s[:] = state.lambda_y = 1.0
    draw_codes(state, data, Noise(0), "collapsed", 1)
    assert state.z.all()


@pytest.mark.parametrize("label_channel", [True, False])
@pytest.mark.parametrize("caps", [{}, {"max_lambda_y": 2.0, "max_lambda_h": 3.0}])
def test_the_compiled_trace_equals_the_plain_one(label_channel, caps, rng):
    """Checks :eq:`jbdc-traced-joint`."""
    prior, observed = replace(PROPER, **caps), rng.random((20, 5)) < 0.8
    options = {"observed": observed, "label_channel": label_channel}
    state, data = jbdc.simulate(np.arange(20) % 3, 5, 9, prior, rng, **options)
    state.z[:, 0], state.z[:, 1] = False, True
    case = state, data, prior, sums_of(state, data)
    compiled, plain = trace.traced(*case), traced(*case)
    assert list(compiled) == list(plain)
    for name, value in plain.items():
        assert_allclose(compiled[name], value, rtol=1e-12, err_msg=name)


@both_schemes
@pytest.mark.parametrize("prior", [{"a": 1}, {"a": 1e-45, "b": 1e-45}, {"c": 1e-6, "d": 1e-6}])
def test_the_joint_stays_finite_when_pi_is_drawn_as_zero(scheme, prior, rng):
    data, prior = jbdc.Data(rng.normal(size=(20, 5)), np.arange(20) % 2), jbdc.Prior(**prior)
    *_, state = jbdc.sample(data.Y, data.labels, 700, prior, 10, scheme, seed=0)
    assert (state.pi == 0).any()
    assert np.isfinite(jbdc.log_joint(state, data, prior))


def test_a_class_with_no_active_weight_is_not_locked_out_by_the_default_prior(rng):
    Y, labels = rng.normal(size=(20, 5)), np.arange(20) % 2
    *_, start = jbdc.sample(Y, labels, 6, None, 1, "collapsed", seed=0)
    start.z[labels == 1], start.logit_pi[1] = False, -1e9
    states = list(jbdc.sample(Y, labels, None, None, 100, "collapsed", seed=0, start=start))
    assert not states[0].z[labels == 1].any()
    assert any(state.z[labels == 1].any() for state in states)


def test_sample_yields_copies_and_leaves_its_start_alone(rng):
    start, data = jbdc.simulate(np.arange(6) % 2, 3, 4, PROPER, rng)
    before = start.copy()
    first, second = jbdc.sample(data.Y, data.labels, prior=PROPER, n_sweeps=2, start=start)
    assert not np.array_equal(first.phi, second.phi)
    assert_same_state(start, before)


@pytest.mark.parametrize(
    ("field", "spoil"),
    [
        ("z", lambda z: z.astype(float)),
        ("s", lambda s: s[:-1]),
        ("phi", np.asfortranarray),
        ("logit_pi", np.transpose),
        ("lambda_t", list),
        ("t", lambda t: t.astype(">f8")),
        ("psi", lambda psi: np.broadcast_to(psi, psi.shape)),
    ],
)
def test_the_compiled_sweep_refuses_a_misshapen_state(field, spoil, rng):
    state, data = jbdc.simulate(np.arange(6) % 2, 3, 4, PROPER, rng)
    setattr(state, field, spoil(getattr(state, field)))
    with pytest.raises(ValueError, match=f"state.{field} must be"):
        sweep(state, data, PROPER, Noise(0))


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("labels", np.zeros(5, dtype=np.intp), "same number of rows"),
        ("labels", np.arange(6), "integers from 0 to 1"),
        ("observed", np.ones((6, 2), dtype=bool), "data.observed must be"),
    ],
)
def test_both_ways_into_the_kernel_refuse_data_that_were_tampered_with(field, value, message, rng):
    state, data = jbdc.simulate(np.arange(6) % 2, 3, 4, PROPER, rng)
    setattr(data, field, value)
    with pytest.raises(ValueError, match=message):
        sweep(state, data, PROPER, Noise(0))
    with pytest.raises(ValueError, match=message):
        draw_codes(state, data, Noise(0), "printed", 1)


@pytest.mark.parametrize(
    ("scheme", "n_threads", "message"), [("fast", 1, "scheme must"), ("printed", 0, "n_threads")]
)
def test_both_ways_into_the_kernel_refuse_bad_options(scheme, n_threads, message, rng):
    state, data = jbdc.simulate(np.arange(6) % 2, 3, 4, PROPER, rng)
    with pytest.raises(ValueError, match=message):
        sweep(state, data, PROPER, Noise(0), scheme, n_threads)
    with pytest.raises(ValueError, match=message):
        draw_codes(state, data, Noise(0), scheme, n_threads)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": [0, 1]}, r"Y has 4 rows, but labels has shape \(2,\)"),
        ({"Y": np.full((4, 2), np.inf)}, "Y holds inf in row 0, column 0"),
        ({"labels": [0, 1, np.nan, 1]}, "labels has no label in row 2"),
        ({"labels": [0, 1, 0.5, 1]}, "continuous"),
        ({"Y": csr_array(np.ones((4, 2)))}, r"pass Y.toarray\(\)"),
        ({"n_atoms": 1}, "improper"),
        ({"scheme": "fast"}, "scheme must be one of"),
        ({"prior": {"alpha": 1}}, "keys among a, b"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_sample_refuses_bad_arguments_at_the_call(arguments, message):
    with pytest.raises(ValueError, match=message):
        jbdc.sample(**{"Y": np.ones((4, 2)), "labels": [0, 0, 1, 1]} | arguments)


def test_the_compiled_normal_draws_equal_scipys_quantiles(rng):
    """An atom that no row uses is drawn from its prior, so it shows the raw normal draws."""
    state, data = jbdc.simulate([0, 1], 400_000, 2, PROPER, rng)
    state.z[:] = False
    sweep(state, data, PROPER, Noise(0))
    expected = ndtri(Noise(0).stream(SHARED).random(state.phi.shape))
    assert_allclose(state.phi * np.sqrt(PROPER.lambda_phi), expected, rtol=1e-13)
