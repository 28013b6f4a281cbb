from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import sem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.svm import LinearSVC

from bayesdict import M2DPMClassifier, isvm
from bayesdict.baselines import DPMNLClassifier, DPSVMClassifier, dpmnl
from bayesdict.core.distributions import InverseGamma
from bayesdict.datasets import (
    make_hidden_rules,
    make_local_rules,
    make_simulation_1,
    make_simulation_2,
)
from bayesdict.verify import tiny_mixture
from bayesdict.verify.models.isvm.cases import isvm_case
from bayesdict.verify.models.isvm.dpmnl import dpmnl_enumeration, with_moves
from tests.problems import blobs


@pytest.mark.parametrize("name", ["diagonal", "variance"])
@pytest.mark.slow
def test_dpmnls_chain_matches_the_exact_posterior(name):
    """Checks :eq:`dpmnl-hamiltonian` and :eq:`dpmnl-slice`."""
    dpmnl_enumeration(dpmnl.sweep, tiny_mixture(name), n_sweeps=4000).assert_passed()


@pytest.mark.parametrize(("name", "reassign"), [("diagonal", True), ("three classes", False)])
@pytest.mark.slow
def test_dpmnls_split_merge_moves_keep_the_exact_posterior(name, reassign):
    step = with_moves(dpmnl.sweep, dpmnl.split_and_merge, reassign)
    dpmnl_enumeration(step, tiny_mixture(name), n_sweeps=3000).assert_passed()


def learned_scale_case(n_classes, rng):
    state, data, prior = isvm_case("diagonal", 8, 2, n_classes, rng)
    prior = dpmnl.Prior(prior.family, weight_variance=InverseGamma(*rng.uniform(0.5, 3, 2)))
    return dpmnl.State(**vars(state), nu=rng.lognormal()), data, prior


@pytest.mark.parametrize("n_classes", [2, 3, 4])
def test_the_conditional_of_nu_is_proportional_to_the_joint(n_classes, rng):
    """Checks :eq:`dpmnl-nu`."""
    state, data, prior = learned_scale_case(n_classes, rng)
    law = dpmnl.weight_variance(state.eta, prior.weight_variance)
    gaps = [
        dpmnl.log_joint(replace(state, nu=nu), data, prior) - law.logpdf(nu**2)
        for nu in rng.lognormal(size=5)
    ]
    assert_allclose(gaps, gaps[0])


@pytest.mark.parametrize("n_classes", [2, 3, 4])
def test_a_stretchs_ratio_is_that_of_the_joints_times_the_jacobian(n_classes, rng):
    """Checks :eq:`dpmnl-stretch`."""
    state, data, prior = learned_scale_case(n_classes, rng)
    scores, own = isvm.model.own_scores(state, data)
    for t in rng.lognormal(size=5):
        stretched = replace(state, nu=t * state.nu, eta=t * state.eta)
        gain = dpmnl.log_joint(stretched, data, prior) - dpmnl.log_joint(state, data, prior)
        ratio = dpmnl.log_stretch_ratio(t, state.nu, scores, own, prior.weight_variance)
        assert ratio == pytest.approx(gain + (state.eta.size + 2) * np.log(t))


@pytest.mark.parametrize("name", ["nu", "alpha", "variance"])
def test_dpmnl_keeps_a_given_setting_fixed_and_samples_the_others(name):
    model = DPMNLClassifier(4, 1, random_state=0, held_out_trial=False, **{name: 0.7})
    trace = model.fit(*blobs()).trace_
    assert np.all(trace[name] == 0.7)
    assert all(np.ptp(trace[other]) > 0 for other in {"nu", "alpha"} - {name})
    assert model.plan_.family.name == ("gaussian" if name == "variance" else "diagonal")


@pytest.mark.parametrize("n_classes", [2, 3])
def test_dpmnls_log_joint_is_the_infinite_svms_with_a_logit_for_the_hinge(n_classes, rng):
    """Checks :eq:`dpmnl-logit`."""
    state, data, prior = isvm_case("gaussian", 8, 2, n_classes, rng)
    scores = [
        isvm.model.class_scores(u, state.eta[k]) for u, k in zip(data.U, state.z, strict=True)
    ]
    without_labels = isvm.log_joint(state, data, replace(prior, c=1e-12))
    expected = without_labels - log_loss(data.labels, softmax(scores, axis=1), normalize=False)
    state = dpmnl.State(**vars(state), nu=prior.nu)
    prior = dpmnl.Prior(**vars(prior))
    assert dpmnl.log_joint(state, data, prior) == pytest.approx(expected)


def test_dpmnl_mixes_each_clusters_logit_by_the_gate():
    model = DPMNLClassifier(3, 1, random_state=0, variance=9, scaling="none", n_draws=1)
    model.set_params(held_out_trial=False)
    X, y = blobs()
    x = model.set_params(n_sweeps=4).fit(X, y).cluster_centers_[:2].mean(axis=0)
    distances = np.sum((x - model.cluster_centers_) ** 2, axis=1) / 2
    gate = softmax(np.log(model.cluster_sizes_) - distances / 9)
    chances = softmax(model.cluster_coef_ @ x + model.cluster_intercept_, axis=1)
    assert_allclose(model.predict_proba([x])[0], gate @ chances)


def test_dpmnl_learns_local_rules_and_its_classifiers_keep_moving():
    X, y, *_ = make_local_rules(1400, 0)
    model = DPMNLClassifier(40, 1, random_state=0).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.85
    assert model.trace_["accepted"].mean() > 0.7


@pytest.mark.parametrize(
    "setting", [{"alpha": 0}, {"alpha": 1e9}, {"nu": -1}, {"variance": 0}, {"family": "poisson"}]
)
def test_dpmnl_names_a_bad_setting(setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))} must be"):
        DPMNLClassifier(**setting).fit(*blobs())


@pytest.mark.parametrize("make", [make_simulation_1, make_simulation_2])
@pytest.mark.slow
def test_dpmnl_clearly_beats_one_logit_on_its_papers_simulations(make):
    """Short chains show the ranking only. The lead varies so much that it needs 30 data sets."""
    leads = []
    for seed in range(30):
        X, y = make(random_state=seed)
        mixture, single = (
            model.fit(X[:100], y[:100]).score(X[100:], y[100:])
            for model in (
                DPMNLClassifier(40, 1, random_state=seed, held_out_trial=False),
                LogisticRegression(max_iter=5000),
            )
        )
        leads.append(mixture - single)
    assert np.mean(leads) > 2 * sem(leads)


def test_no_label_moves_a_row_of_dp_svm(rng):
    X, y, *_ = make_local_rules(300, 0)
    model = DPSVMClassifier(n_starts=0, c=5, random_state=0)
    assert_array_equal(model.fit(X, y).labels_, model.fit(X, rng.permutation(y)).labels_)


def test_each_cluster_of_dp_svm_is_scikit_learns_linear_svm():
    X, y, *_ = make_local_rules(300, 0)
    model = DPSVMClassifier(n_starts=0, nu=1, scaling="none", tol=0, max_iter=500, random_state=0)
    k = model.fit(X, y).cluster_sizes_.argmax()
    svm = LinearSVC(C=0.5, loss="hinge", intercept_scaling=2**0.5, tol=1e-9, max_iter=10**6)
    svm.set_params(random_state=0).fit(X[model.labels_ == k], y[model.labels_ == k])
    assert_allclose(model.cluster_coef_[k], svm.coef_, atol=1e-3)


def test_joint_training_wins_where_only_the_labels_reveal_the_clusters():
    X, y, *_ = make_hidden_rules(3000, 0)
    joint, two_stage = (
        kind(random_state=0).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
        for kind in (M2DPMClassifier, DPSVMClassifier)
    )
    assert joint > two_stage + 0.05
