"""The mixtures' held-out trial: clusters predict only where they help, and are calibrated."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayesdict import GibbsISVMClassifier, M2DPMClassifier, VariationalISVMClassifier, isvm
from bayesdict.baselines import DPMNLClassifier, DPSVMClassifier
from bayesdict.datasets import make_local_rules
from bayesdict.estimators.mixtures.single import SingleCluster
from bayesdict.estimators.mixtures.trial import calibrate

slow = pytest.mark.slow
every_mixture = pytest.mark.parametrize(
    "model",
    [
        M2DPMClassifier(n_starts=3),
        pytest.param(DPSVMClassifier(n_starts=3), marks=slow),
        pytest.param(VariationalISVMClassifier(n_starts=2), marks=slow),
        pytest.param(GibbsISVMClassifier(n_sweeps=40, n_chains=1), marks=slow),
        pytest.param(DPMNLClassifier(n_sweeps=20, n_chains=1), marks=slow),
    ],
    ids=lambda model: type(model).__name__,
)


def shared_factors(rng):
    """Five strong factors, which have nothing to do with the label."""
    y = np.arange(460) % 2
    factors = rng.normal(size=(460, 5)) @ rng.normal(size=(5, 150))
    X = factors + rng.normal(rng.normal(0, 0.35, (2, 150))[y])
    return X[:60], y[:60], X[60:], y[60:]


def repeated_subjects(rng):
    """Each subject is measured six times, and the test subjects are new."""
    y = np.arange(248) % 8
    subjects = rng.normal(rng.normal(0, 0.5, (8, 30))[y])
    X, y = rng.normal(np.repeat(subjects, 6, axis=0), 0.3), np.repeat(y, 6)
    return X[:288], y[:288], X[288:], y[288:]


def rare_class(rng):
    y = (np.arange(2600) % 40 == 0).astype(int)
    X = rng.normal(size=(2600, 10)) + 0.75 * y[:, None]
    return X[:600], y[:600], X[600:], y[600:]


def no_signal(rng):
    X, y = rng.normal(size=(1300, 8)), rng.choice(3, 1300, p=[0.7, 0.2, 0.1])
    return X[:300], y[:300], X[300:], y[300:]


def mean_scores(model, problem):
    """Accuracy and log loss over five seeds, and then logistic regression's."""
    scores = []
    for seed in range(5):
        X, y, X_test, y_test = problem(np.random.default_rng(seed))
        logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        for each in clone(model).set_params(random_state=seed), logistic:
            probabilities = each.fit(X, y).predict_proba(X_test)
            scores += [each.score(X_test, y_test), log_loss(y_test, probabilities)]
    return np.reshape(scores, (5, 4)).mean(axis=0)


@every_mixture
@pytest.mark.parametrize("problem", [shared_factors, repeated_subjects])
def test_clusters_that_ignore_the_label_cost_no_accuracy(model, problem):
    accuracy, _, logistic_accuracy, _ = mean_scores(model, problem)
    assert accuracy > logistic_accuracy - 0.03


@every_mixture
@pytest.mark.parametrize("problem", [rare_class, no_signal])
def test_the_probabilities_are_calibrated(model, problem):
    _, loss, _, logistic_loss = mean_scores(model, problem)
    assert loss < logistic_loss + 0.015


@every_mixture
def test_clusters_that_help_are_kept(model):
    X, y, *_ = make_local_rules(300, random_state=0)
    assert clone(model).set_params(random_state=0).fit(X, y).plan_.predictor != "one cluster"


def test_the_trial_changes_only_a_samplers_predictions(rng):
    X, y, X_test, _ = shared_factors(rng)
    model = GibbsISVMClassifier(n_sweeps=10, n_chains=1, random_state=0).fit(X, y)
    plain = clone(model).set_params(held_out_trial=False).fit(X, y)
    assert model.plan_.predictor != "mixture"
    assert plain.plan_.predictor == "mixture"
    assert (plain.plan_.sharpness, plain.plan_.share_weight) == (1, 0)
    assert_array_equal(model.labels_, plain.labels_)
    assert_array_equal(model.trace_["log_joint"], plain.trace_["log_joint"])
    assert not np.allclose(model.predict_proba(X_test), plain.predict_proba(X_test))


def test_groups_are_held_out_whole(rng):
    """A site's rows share a label and a place, which says nothing of a new site."""
    sites = np.arange(240) // 20
    X, y = rng.normal(rng.normal(0, 1, (12, 8))[sites]), sites % 2
    model = M2DPMClassifier(random_state=0)
    by_row = model.fit(X, y).predict_proba(X).max(axis=1).mean()
    by_site = model.fit(X, y, groups=sites).predict_proba(X).max(axis=1).mean()
    assert by_site < 0.65 < by_row


@pytest.mark.parametrize(("hinge", "tau"), [((0.4, 1.3), 0.5), (None, 1)])
@pytest.mark.parametrize("width", [3, 30])
def test_the_single_cluster_minimises_its_cost(hinge, tau, width, rng):
    """Checks :eq:`isvm-single`."""
    U, labels, nu = rng.normal(size=(20, width)), np.arange(20) % 3, 0.6
    (c, margin), used = hinge or (0.5, 0), np.arange(20) > 3

    def cost(eta):
        scores, own = U[used] @ eta.reshape(3, width).T, np.eye(3, dtype=bool)[labels[used]]
        losses = tau * logsumexp((scores + margin * ~own) / tau, axis=1) - scores[own]
        return np.sum(eta**2) / (2 * nu**2) + 2 * c * losses.sum()

    eta = SingleCluster(isvm.Data(U, labels, U), hinge).fit([nu], [used])[0]
    assert cost(eta) == pytest.approx(minimize(cost, np.zeros(3 * width)).fun, rel=1e-3)


def test_calibration_recovers_the_true_sharpness_and_share_weight(rng):
    """Checks :eq:`isvm-calibration`."""
    scores, log_shares = rng.normal(size=(20_000, 3)), np.log([0.7, 0.2, 0.1])
    running = softmax(2.5 * scores + 0.6 * log_shares, axis=1).cumsum(axis=1)
    labels = np.argmax(running > rng.random((20_000, 1)), axis=1)
    found = calibrate([scores, rng.normal(size=scores.shape)], labels, log_shares, np.ones(20_000))
    assert_allclose([*found.sharpness, found.share_weight], [2.5, 0, 0.6], atol=0.08)


def test_one_odd_row_repeated_many_times_does_not_flatten_the_probabilities(rng):
    y = np.arange(570) % 2
    X = rng.normal(size=(570, 2)) + np.outer(y, [2, 0])
    X[0] = 2.5, 0  # Of class 0, but deep among class 1.
    rows = [*range(70), *[0] * 25]
    losses = [
        log_loss(y[70:], model.fit(X[rows], y[rows]).predict_proba(X[70:]))
        for model in (M2DPMClassifier(random_state=0, held_out_trial=on) for on in (True, False))
    ]
    assert losses[0] < losses[1]
