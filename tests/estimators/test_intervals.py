"""The standard deviations of filled cells, on real data that the model does not describe."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine

from bayesdict import BetaProcessDictionary, JBDCClassifier, load, save
from bayesdict.estimators.jbdc.intervals import misfit_std, std_factor


def split(loader, rng):
    X, y = loader(return_X_y=True)
    order = rng.permutation(len(X))
    train, test = np.split(order, [min(len(X) * 3 // 5, 200)])
    return X[train], y[train], X[test[:200]]


def with_gaps(X, share, rng):
    return np.where(rng.random(X.shape) < share, np.nan, X)


def coverage(model, holed, truth):
    filled, std = model.impute(holed, return_std=True)
    return np.mean((np.abs(filled - truth) < 1.645 * std)[std > 0])


def test_the_factor_is_the_ranked_score_over_the_normal_quantile(rng):
    """Checks :eq:`jbdc-std-factor`."""
    assert std_factor(rng.permutation(19) + 1.0) == pytest.approx(18 / 1.645, rel=1e-3)
    assert std_factor(np.full(8, 5.0)) == 1


def test_the_misfit_is_the_spread_that_the_posterior_leaves_out(rng):
    """Checks :eq:`jbdc-misfit`."""
    errors = np.abs(rng.normal(0, 5, 20_000))
    assert misfit_std(errors, np.full(20_000, 3.0)) == pytest.approx(4, rel=0.05)
    assert misfit_std(errors, np.full(20_000, 6.0)) == 0


@pytest.mark.parametrize(
    ("estimator", "loader"),
    [
        (JBDCClassifier, load_wine),
        pytest.param(JBDCClassifier, load_breast_cancer, marks=pytest.mark.slow),
        pytest.param(BetaProcessDictionary, load_digits, marks=pytest.mark.slow),
    ],
)
def test_intervals_hold_after_a_fit_on_complete_rows(estimator, loader, rng):
    X, y, new = split(loader, rng)
    model = estimator(random_state=0).fit(X, y)
    new = np.resize(new, (200, X.shape[1]))
    for share in 0.15, 0.5:
        assert 0.85 < coverage(model, with_gaps(new, share, rng), new) < 0.95


@pytest.mark.slow
def test_intervals_are_not_too_wide_after_a_fit_with_gaps(rng):
    X, y = load_iris(return_X_y=True)
    holed = with_gaps(X, 0.3, rng)
    model = JBDCClassifier(n_chains=2, random_state=0).fit(holed, y)
    assert 0.85 < coverage(model, holed, X) < 0.95


def test_the_answer_is_the_same_whenever_the_factor_is_measured(rng, tmp_path):
    X, y, new = split(load_iris, rng)
    holed = with_gaps(new, 0.3, rng)
    model = BetaProcessDictionary(4, 10, random_state=0).fit(X, y)
    filled = model.impute(holed)
    save(model, tmp_path / "whole")
    save(load(tmp_path / "whole"), tmp_path / "compact", resumable=False)
    expected = model.impute(holed, return_std=True)
    assert_array_equal(expected[0], filled)
    for copy in model, load(tmp_path / "whole"), load(tmp_path / "compact"):
        assert_array_equal(copy.impute(holed, return_std=True), expected)
