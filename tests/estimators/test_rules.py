import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax
from sklearn.datasets import load_digits
from sklearn.preprocessing import normalize

from bayesdict import JBDCClassifier
from bayesdict.estimators.calibration import calibrate
from bayesdict.estimators.densities import class_moments, log_densities
from bayesdict.estimators.folds import inner_folds
from bayesdict.jbdc import NoDictionaryControl


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    X, y = normalize(X)[order], y[order]
    return X[:300], y[:300], X[300:], y[300:]


@pytest.mark.parametrize("n_features", [3, 12, 60])
@pytest.mark.parametrize(("g", "epsilon"), [(0, 0.1), (0.5, 0.02), (1, 1e-3)])
def test_the_low_rank_scores_equal_dense_gaussian_densities(n_features, g, epsilon, rng):
    """Checks :eq:`jbdc-gaussian`."""
    classes = [rng.normal(c, 1 + c, size=(n, n_features)) for c, n in enumerate([4, 9, 2])]
    X, noise = rng.normal(size=(6, n_features)), 0.03
    pooled = sum((len(rows) - 1) * np.cov(rows.T) for rows in classes) / 12
    shared = (1 - g) * pooled + (noise + epsilon * pooled.trace() / n_features) * np.eye(n_features)
    dense = np.column_stack(
        [
            stats.multivariate_normal(rows.mean(axis=0), g * np.cov(rows.T) + shared).logpdf(X)
            for rows in classes
        ]
    )
    moments = class_moments(classes, noise)
    ours = log_densities(moments, X @ moments.axes, g, epsilon)
    assert_allclose(np.diff(ours), np.diff(dense), atol=1e-7)


def test_calibration_finds_a_planted_temperature(rng):
    """Checks :eq:`jbdc-softmax`."""
    scores, log_prior = rng.normal(0, 10, size=(5000, 3)), np.log([0.6, 0.3, 0.1])
    labels = rng.multinomial(1, softmax(scores / 7 + log_prior, axis=1)).argmax(axis=1)
    assert calibrate(scores, labels, log_prior)[1].temperature == pytest.approx(7, rel=0.1)


def test_folds_always_leave_each_class_a_row(rng):
    labels = np.repeat([0, 1, 2, 3], [1, 2, 3, 40])
    folds = inner_folds(labels, np.arange(len(labels)), rng)
    assert np.sum([fold.held for fold in folds], axis=0).tolist() == [0] + [1] * 45
    assert all(set(labels[fold.training]) == {0, 1, 2, 3} for fold in folds)


@pytest.mark.parametrize("rule", ["gaussian", "linear", "refit"])
@pytest.mark.parametrize("n_atoms", [None, 150], ids=["K>N", "K<N"])
def test_each_rule_is_accurate_and_its_confidence_is_earned(rule, n_atoms, digits):
    X, y, X_test, y_test = digits
    model = JBDCClassifier(n_atoms, 30, rule, random_state=0).fit(X, y)
    accuracy = model.score(X_test, y_test)
    assert accuracy > 0.9
    assert model.predict_proba(X_test).max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


def test_at_its_start_the_default_model_is_its_control(digits):
    X, y, X_test, _ = digits
    start = JBDCClassifier(n_sweeps=0, random_state=0).fit(X, y)
    control = NoDictionaryControl(random_state=0).fit(X, y)
    assert_allclose(start.predict_proba(X_test), control.predict_proba(X_test), atol=0.01)


def test_the_refit_rule_survives_sign_flips_that_ruin_the_linear_rule(digits):
    """Checks :eq:`jbdc-linear` and :eq:`jbdc-refit`."""
    X, y, *test = digits
    model = JBDCClassifier(n_sweeps=10, rule="linear", warm_start=True, random_state=0).fit(X, y)
    for draw in model._chains[0].draws.values():
        draw.psi[::2] *= -1
    assert model.set_params(n_sweeps=0).fit(X, y).score(*test) < 0.7
    assert model.set_params(rule="refit").fit(X, y).score(*test) > 0.9
