"""The prior that is cut off at ``max_lambda_h``."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

from bayesdict import JBDCClassifier, jbdc, load, save
from bayesdict.jbdc import conditionals, reference
from bayesdict.jbdc.trace import sums_of, traced_log_joint
from bayesdict.verify.models.jbdc.identities import check_caps, with_caps
from tests.jbdc.cases import call, problems
from tests.jbdc.test_conditionals import both_twins
from tests.jbdc.test_sweep import PROPER, assert_same_state, both_schemes
from tests.problems import blobs


@both_twins
def test_each_capped_precision_matches_the_joint_and_ends_at_its_cap(module):
    """Checks :eq:`jbdc-cap-h` and :eq:`jbdc-cap`."""
    assert [result.status for result in check_caps(module, seed=0)] == ["pass"] * 3


@given(problems())
def test_the_twins_agree_and_both_joints_gain_the_mass_that_was_cut(problem):
    """Checks :eq:`jbdc-cap-h`."""
    state, data, whole, i, k = problem
    cut = with_caps((state, data, whole))[2]
    laws = [call(m, "label_precision", state, data, cut, i, k) for m in (conditionals, reference)]
    assert laws[0] == pytest.approx(laws[1])
    assert laws[0].upper == cut.max_lambda_h
    gain = -stats.gamma.logcdf([cut.max_lambda_y, cut.max_lambda_h], cut.e, scale=1 / cut.f).sum()
    for joint in jbdc.log_joint, lambda *case: traced_log_joint(*case, sums_of(state, data)):
        assert joint(state, data, cut) - joint(state, data, whole) == pytest.approx(gain, abs=1e-7)


def test_simulation_draws_from_the_cut_prior(rng):
    prior = jbdc.Prior(e=3, f=1, max_lambda_h=2)
    draws = [jbdc.simulate([0], 1, 2, prior, rng)[0].lambda_h for _ in range(300)]
    law = stats.gamma(3)
    assert stats.kstest(law.cdf(draws) / law.cdf(2), "uniform").pvalue > 1e-4


@pytest.mark.parametrize(("N", "C"), [(30, 2), (24, 4)])
def test_with_an_atom_for_each_class_only_the_prior_stops_the_precision(N, C, rng):
    """Checks :eq:`jbdc-collapse`, by Gibbs sampling of Ψ, t and λ_h with z held fixed."""
    z = np.arange(N)[:, None] % C == np.arange(C)
    prior, t, psi, lambda_h, draws = jbdc.Prior(e=1, f=1e-6), 1.0 * z, np.eye(C), 1e3, []
    for _ in range(400):
        for k, rows in enumerate(z.T):
            psi[k] = reference.classifier_atom(rows, t[:, k], z, lambda_h, prior).draw(rng)
            weight = reference.classifier_weight(True, psi[k], z[rows].T, 1, lambda_h)
            t[rows, k] = weight.draw(rng)
        lambda_h = reference.label_precision(z - t @ psi, prior).draw(rng)
        draws.append(lambda_h)
    shape = prior.e + (N - C) * (C - 1) / 2
    # The 300 draws are worth about 100 independent ones, so their mean's error is under 3%.
    assert np.mean(draws[100:]) == pytest.approx(shape / prior.f, rel=0.1)


@both_schemes
def test_one_seed_gives_one_capped_chain_on_both_backends(scheme, rng):
    given = rng.normal(size=(9, 5)), np.arange(9) % 3, 4, replace(PROPER, max_lambda_h=2), 20
    chains = [jbdc.sample(*given, scheme, backend, 0) for backend in ("cython", "reference")]
    for compiled, plain in zip(*chains, strict=True):
        assert_same_state(compiled, plain, tolerance=1e-9)
        assert compiled.lambda_h < 2


@pytest.mark.parametrize("n_atoms", [6, None], ids=["few atoms", "an atom for each row"])
def test_an_estimator_keeps_to_its_cap_from_the_start_and_after_loading(n_atoms, tmp_path):
    X, y = blobs()
    model = JBDCClassifier(n_atoms, 5, warm_start=True, random_state=0, prior={"max_lambda_h": 10})
    save(model.fit(X, y), tmp_path / "model")
    trace = load(tmp_path / "model").fit(X, y).trace_
    assert trace["lambda_h"][0, 0] <= 10
    assert trace["lambda_h"][0, 1:].max() < 10
    assert np.isfinite(trace["log_joint"]).all()


def test_the_cap_has_no_say_without_the_label_channel():
    def log_joints(prior):
        model = JBDCClassifier(6, 3, random_state=0, prior=prior, label_channel=False)
        return model.fit(*blobs()).trace_["log_joint"].tolist()

    assert log_joints({"max_lambda_h": 0.1}) == log_joints(None)


@pytest.mark.parametrize("cap", [0, -1, np.nan, np.inf, "10"])
def test_a_bad_cap_is_named(cap):
    with pytest.raises(ValueError, match="max_lambda_h"):
        jbdc.Prior(max_lambda_h=cap)
