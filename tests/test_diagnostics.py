import sys
import warnings

import numpy as np
import pytest

from bayesdict import BetaProcessClassifier, GibbsISVMClassifier, JBDCClassifier, M2DPMClassifier
from bayesdict.diagnostics import diagnose, to_arviz
from bayesdict.jbdc import Prior, simulate
from bayesdict.jbdc.trace import sums_of, traced
from tests.problems import blobs


@pytest.fixture
def healthy(rng):
    return {"a": rng.normal(size=(4, 2001)), "b": rng.normal(size=(4, 2001, 3))}


def test_independent_draws_have_mixed(healthy):
    diagnosis = diagnose(healthy)
    assert diagnosis.mixed
    assert str(diagnosis).startswith("The 4 chains mixed")
    assert diagnosis.ess["a"] > 3000


def test_three_moving_chains_and_a_stuck_one_get_no_effective_size(healthy):
    for values in healthy.values():
        values[3] = 0
    diagnosis = diagnose(healthy)
    assert not diagnosis.mixed
    assert "chain 4 never moves" in diagnosis.verdict
    assert np.isnan(list(diagnosis.ess.values())).all()


def test_chains_that_disagree_or_drift_are_named(healthy):
    healthy["b"][0] += 2
    assert "they disagree on b (R-hat" in diagnose(healthy).verdict
    assert not diagnose({"a": healthy["a"][:1] + np.linspace(0, 9, 2001)}).mixed


def test_a_chain_half_a_deviation_off_fails(healthy):
    healthy["a"][0] += 0.5
    diagnosis = diagnose(healthy)
    assert not diagnosis.mixed
    assert "they disagree on a (" in diagnosis.verdict
    assert 1.01 < diagnosis.r_hat["a"] < 1.05


def test_a_count_is_judged_like_any_other_quantity(healthy, rng):
    counts = 2 + (rng.random((4, 2001)) < 0.3)
    assert diagnose(healthy | {"k": counts}).mixed
    assert diagnose(healthy | {"k": np.full((4, 2001), 3)}).mixed
    counts[0] = 2
    assert "disagree on k (" in diagnose(healthy | {"k": counts}).verdict
    counts[1:] = 3
    assert diagnose(healthy | {"k": counts}).r_hat["k"] == np.inf


def test_chains_that_agree_on_too_few_draws_are_not_said_to_disagree(rng):
    half = rng.normal(size=30)
    diagnosis = diagnose({"a": np.tile(np.append(0, np.tile(half, 4)), (2, 1))})
    assert "they agree, but give too few effective draws of a (" in diagnosis.verdict
    assert f"Run {diagnosis.sweeps_wanted} sweeps" in diagnosis.verdict
    least = min(diagnosis.ess["a"], diagnosis.tail_ess["a"])
    assert 1 <= diagnosis.sweeps_wanted / (120 * 400 / least) <= 2


def test_slow_tails_fail_though_the_bulk_passes(rng):
    draws = rng.normal(size=(4, 2000))
    for half in draws.reshape(-1, 500):
        low = half < np.quantile(half, 0.05)
        half[:] = np.concatenate([half[low], half[~low]])
    diagnosis = diagnose({"a": np.column_stack([np.zeros(4), draws])}, burn_in=0)
    assert diagnosis.r_hat["a"] <= 1.01
    assert diagnosis.tail_ess["a"] < 400 < diagnosis.ess["a"]
    assert not diagnosis.mixed


def test_the_face_setting_is_flagged_with_no_warning(rng):
    """More atoms than rows, and many features: every chain stays at its start."""
    y = np.arange(560) % 20
    X = rng.normal(size=(20, 100))[y] + rng.normal(size=(560, 100))
    model = JBDCClassifier(700, 20, random_state=0).fit(X, y)
    with warnings.catch_warnings(action="error"):
        diagnosis = diagnose(model)
    assert not diagnosis.mixed
    assert "starting links" in diagnosis.verdict
    assert 'it ruins rule="linear"' in diagnosis.verdict
    assert len(str(diagnosis).splitlines()) < 12


def test_a_collapse_is_named_and_its_remedy_ends_it():
    def verdict(prior):
        model = JBDCClassifier(6, 100, scheme="collapsed", random_state=0, prior=prior)
        return diagnose(model.fit(*blobs())).verdict

    assert "label precision has collapsed" in verdict(None)
    assert 'prior={"max_lambda_h": 10}' in verdict(None)
    assert "label precision" not in verdict({"max_lambda_h": 10})


def test_a_collapse_fails_chains_that_agree_and_shows_in_one_chain_of_four(healthy):
    assert diagnose(healthy | {"lambda_h": 9000 + healthy["a"]}).mixed
    assert not diagnose(healthy | {"lambda_h": 1e8 + healthy["a"]}).mixed
    one = 10 + healthy["a"] + [[0], [0], [1e8], [0]]
    assert "lambda_h is 1e+08" in diagnose(healthy | {"lambda_h": one}).verdict


def test_a_small_mixture_mixes_and_its_trace_suits_arviz():
    X, y = blobs(n_rows=12, n_features=3)
    model = GibbsISVMClassifier(n_sweeps=4000, n_chains=2, random_state=0).fit(X, y)
    assert diagnose(model).mixed
    assert to_arviz(model)["log_joint"].sizes == {"chain": 2, "draw": 2000}
    assert to_arviz(model, burn_in=0)["log_joint"].sizes["draw"] == 4000


def test_the_traced_quantities_ignore_the_order_and_signs_of_atoms(rng):
    state, data = simulate(np.arange(20) % 2, 4, 5, Prior(a=5), rng)
    before = traced(state, data, Prior(), sums_of(state, data))
    order, signs = rng.permutation(5), np.array([1, -1, -1, 1, -1])
    state.phi, state.psi = (signs[:, None] * atoms[order] for atoms in (state.phi, state.psi))
    state.s, state.t = (signs * weights[:, order] for weights in (state.s, state.t))
    state.z, state.logit_pi = state.z[:, order], state.logit_pi[:, order]
    for name, value in traced(state, data, Prior(), sums_of(state, data)).items():
        assert value == pytest.approx(before[name])


def test_bad_input_is_named(healthy):
    with pytest.raises(ValueError, match="not a fitted sampler"):
        diagnose(M2DPMClassifier())
    with pytest.raises(ValueError, match="burn_in must be an integer from 0 to 1999"):
        diagnose(healthy, burn_in=2000)
    with pytest.raises(ValueError, match="trace of a holds NaN"):
        diagnose({"a": healthy["a"] * np.nan})
    for length in 1, 9:
        assert "Too few sweeps" in diagnose({"a": healthy["a"][:, :length]}).verdict


def test_only_the_export_needs_arviz(healthy, monkeypatch):
    for name in "arviz", "xarray":
        monkeypatch.setitem(sys.modules, name, None)
    assert diagnose(healthy).mixed
    with pytest.raises(ImportError, match="pip install arviz"):
        to_arviz(healthy)


def test_class_dictionaries_are_judged_with_no_advice_that_is_jbdcs():
    model = BetaProcessClassifier(n_chains=2, whitening=1, noise_cap=30, random_state=0)
    diagnosis = diagnose(model.fit(*blobs()))
    assert diagnosis.verdict.startswith("The 2 chains did not mix: they disagree")
    assert {"log_joint", "lambda_s"} <= set(diagnosis.r_hat)
    assert to_arviz(model)["lambda_s"].sizes["class"] == len(model.classes_)
