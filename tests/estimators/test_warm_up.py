"""The passes before sweep 0."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.preprocessing import normalize

from bayesdict import BetaProcessDictionary, JBDCClassifier, jbdc, load
from bayesdict.datasets import make_planted_dictionary
from bayesdict.jbdc import chain
from bayesdict.jbdc.defaults import resolve_prior
from bayesdict.jbdc.warm_up import capped_prior, choose_warm_up
from tests.jbdc.test_sweep import both_schemes

CAPPED = {"a": 4, "b": 4, "max_lambda_h": 4}
# Rows of unit length with L = 4.
LABELLED = jbdc.Data(np.eye(4), [0, 0, 1, 1])
UNLABELLED = jbdc.Data(np.eye(4), None)


@pytest.mark.parametrize(
    ("progress", "cap_y", "cap_h"),
    [(0, 6, 0.1), (0.35, np.sqrt(6 * 800), 0.1), (0.85, None, 1), (1, None, 10)],
)
def test_the_caps_rise_geometrically_and_the_labels_come_last(progress, cap_y, cap_h):
    """:eq:`jbdc-warm-up`"""
    capped = capped_prior(jbdc.Prior(max_lambda_h=10), LABELLED, progress)
    assert (capped.max_lambda_y, capped.max_lambda_h) == pytest.approx((cap_y, cap_h))


def test_without_labels_the_first_cap_is_held_and_follows_the_scale_of_the_rows():
    data = jbdc.Data(10 * np.eye(4), None)
    caps = [capped_prior(jbdc.Prior(), data, each).max_lambda_y for each in (0, 0.3, 0.6)]
    assert caps == pytest.approx([0.06, 0.06, np.sqrt(0.06 * 8)])


@pytest.mark.parametrize("data", [LABELLED, UNLABELLED])
@pytest.mark.parametrize("cap", [0.01, 3, 50, 1e6])
def test_the_caps_end_at_the_priors_own_and_never_pass_them(data, cap):
    prior = jbdc.Prior(max_lambda_y=cap, max_lambda_h=cap)
    for progress in np.linspace(0, 1, 41):
        capped = capped_prior(prior, data, progress)
        assert max(capped.max_lambda_y, capped.max_lambda_h) <= cap
    assert capped == prior


@pytest.mark.parametrize(
    ("n_rows", "n_atoms", "labelled", "changes", "n_passes"),
    [
        (300, 30, True, CAPPED, 2000),
        (300, 30, True, None, 0),
        (300, 300, True, CAPPED, 0),
        (300, 30, False, None, 2000),
        (300, 30, False, {"a": 30, "b": 1}, 0),
        (20, 30, False, None, 200),
        (5000, 128, False, None, 200),
    ],
)
def test_the_length_follows_from_the_problem(n_rows, n_atoms, labelled, changes, n_passes):
    X, y, *_ = make_planted_dictionary(n_rows, 0)
    data = jbdc.Data(X, y, label_channel=True) if labelled else jbdc.Data(X, None)
    prior = resolve_prior(changes, data, n_atoms)
    assert choose_warm_up(data, n_atoms, prior)[0] == n_passes


def test_given_atoms_are_not_warmed_up():
    X, _, atoms, _ = make_planted_dictionary(30, 0)
    model = BetaProcessDictionary(n_sweeps=0, dict_init=atoms, scaling="none").fit(X)
    assert model.plan_.warm_up == 0
    assert np.abs(normalize(model.components_) @ atoms.T).max(axis=1) == pytest.approx(1)


@both_schemes
def test_a_stopped_warm_up_and_two_short_runs_end_as_one_long_run(
    scheme, ctrl_c, tmp_path, monkeypatch
):
    X, y, *_ = make_planted_dictionary(18, 0, n_atoms=6)
    whole = JBDCClassifier(8, 50, scheme=scheme, prior=CAPPED, random_state=0).fit(X, y)
    one_pass = chain.warm_up_pass

    def stopped_in_pass_7(*arguments):
        one_pass(*arguments)
        if arguments[5] == 7:
            ctrl_c()

    monkeypatch.setattr(chain, "warm_up_pass", stopped_in_pass_7)
    model = clone(whole).set_params(n_sweeps=20, checkpoint=tmp_path / "run")
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert load(tmp_path / "run")._chains[0].passes_left == whole.plan_.warm_up - 7
    resumed = clone(model).fit(X, y)
    resumed.set_params(n_sweeps=30, warm_start=True).fit(X, y)
    assert_array_equal(resumed.trace_["log_joint"], whole.trace_["log_joint"])


@both_schemes
def test_the_warm_up_leaves_the_inactive_weights_that_the_scheme_expects(scheme):
    X, y, *_ = make_planted_dictionary(18, 0, n_atoms=6)
    model = JBDCClassifier(8, 0, scheme=scheme, prior=CAPPED, random_state=0).fit(X, y)
    state = model._chains[0].state
    assert set(state.s[~state.z] != 0) == {scheme == "printed"}
    assert model.trace_["lambda_y"].tolist() == [[state.lambda_y]]


@pytest.mark.slow
@pytest.mark.parametrize("labelled", [True, False])
def test_the_chains_find_a_planted_dictionary_and_agree(labelled):
    arviz = pytest.importorskip("arviz")
    X, y, atoms, _ = make_planted_dictionary(240, 0, n_atoms=9)
    model = JBDCClassifier(18, 600, scheme="collapsed", prior=CAPPED, n_chains=3, random_state=0)
    if not labelled:
        model = BetaProcessDictionary(18, 600, n_chains=3, random_state=0)
    model.set_params(scaling="none").fit(X, y)
    for draws in model.draws_["components"]:
        assert np.abs(atoms @ normalize(draws[-1]).T).max(axis=1).min() > 0.99
    assert model.trace_["atoms_in_use"].mean(axis=1).max() <= len(atoms) + 2
    assert arviz.rhat(model.trace_["atoms_per_row"]) <= 1.05
    assert arviz.rhat(model.trace_["lambda_y"]) <= 1.05
