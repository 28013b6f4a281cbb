"""The unlabelled dictionary, and what the estimators do with missing cells."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayesdict import BetaProcessDictionary, JBDCClassifier
from bayesdict.jbdc import NoDictionaryControl
from tests.problems import blobs


def planted(n_rows, n_features, n_atoms, per_row, noise, rng):
    atoms = rng.normal(size=(n_atoms, n_features))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    used = rng.random((n_rows, n_atoms)).argsort(axis=1) < per_row
    clean = (used * rng.normal(size=used.shape)) @ atoms
    return clean + noise * rng.normal(size=clean.shape), atoms


def with_gaps(X, share, rng):
    return np.where(rng.random(X.shape) < share, np.nan, X)


@parametrize_with_checks([BetaProcessDictionary(6, 6, n_chains=1, random_state=0)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_finds_a_planted_dictionary_and_its_noise_level(rng):
    X, atoms = planted(2000, 16, 20, 3, 0.043, rng)
    model = BetaProcessDictionary(64, random_state=0).fit(X)
    found = model.components_ / np.linalg.norm(model.components_, axis=1, keepdims=True)
    assert np.sum(np.abs(atoms @ found.T).max(axis=1) > 0.98) >= 18
    assert 20 <= model.n_atoms_ < 32
    assert model.noise_std_ == pytest.approx(0.043, rel=0.05)
    assert 2 < np.count_nonzero(model.transform(X)) / len(X) < 4


def test_intervals_cover_missing_cells_in_training_rows_and_new_ones(rng):
    """Checks :eq:`jbdc-impute`."""
    X = planted(900, 24, 12, 2, 0.08, rng)[0]
    holed = with_gaps(X, 0.3, rng)
    model = BetaProcessDictionary(32, 100, n_chains=4, random_state=0).fit(holed[:600])
    for rows in slice(600), slice(600, None):
        filled, std = model.impute(holed[rows], return_std=True)
        gaps, errors = np.isnan(holed[rows]), filled - X[rows]
        assert not errors[~gaps].any()
        assert not std[~gaps].any()
        assert 0.87 < np.mean(np.abs(errors[gaps]) < 1.645 * std[gaps]) < 0.93
        assert errors[gaps].std() < 0.5 * X.std()


def test_an_empty_row_gets_the_prior_mean_and_an_empty_column_a_warning(rng):
    X = 5 + planted(300, 16, 6, 2, 0.05, rng)[0]
    table = pd.DataFrame(with_gaps(X, 0.3, rng)).add_prefix("x")
    table.iloc[0] = table["x3"] = np.nan
    with pytest.warns(UserWarning, match="no value in column 'x3'"):
        model = BetaProcessDictionary(16, 40, n_chains=2, random_state=0).fit(table)
    filled, std = model.impute(table, return_std=True)
    assert_allclose(filled[0], table.mean().fillna(0))
    assert (std[0] > 0).all()
    errors = (np.delete(each - X, 3, axis=1) for each in (filled, table.fillna(table.mean())))
    assert np.std(next(errors)) < 0.7 * np.std(next(errors))
    assert_array_equal(model.transform(table), model.transform(table.assign(x3=99.0)))


def test_nothing_observed_is_refused():
    with pytest.raises(ValueError, match="Nothing is observed"):
        BetaProcessDictionary().fit(np.full((5, 3), np.nan))


@pytest.mark.parametrize("scaling", ["none", "columns"])
def test_noiseless_sparse_rows_come_back_from_their_codes(scaling, rng):
    X = 7 + 1000 * planted(400, 10, 6, 2, 0, rng)[0]
    model = BetaProcessDictionary(12, scaling=scaling, random_state=0).fit(X)
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=0.01 * X.std())


@pytest.mark.filterwarnings("ignore:No row uses any atom")
@pytest.mark.parametrize(
    "X", [np.full((9, 3), 4.0), [[1.0, 2]], [[1.0], [np.nan]], [[1, np.nan], [np.nan, 2]]]
)
@pytest.mark.filterwarnings("ignore:The new rows lie far outside")
def test_degenerate_data_gives_finite_results(X):
    model = BetaProcessDictionary(n_sweeps=10, random_state=0).fit(X)
    new = np.where(np.eye(2, np.shape(X)[1]), np.nan, 1e30)
    assert all(np.isfinite(each).all() for each in (*model.impute(new, True), model.transform(new)))


@pytest.mark.parametrize("rule", ["gaussian", "linear", "refit"])
def test_the_classifier_takes_gaps_in_training_rows_and_new_ones(rule, rng):
    X, y = blobs(150, 12)
    X = np.hstack([X, X[:, :3], X[:, :3]])
    model = JBDCClassifier(n_sweeps=20, rule=rule, random_state=0)
    for training in X[:90], with_gaps(X[:90], 0.3, rng):
        assert model.fit(training, y[:90]).score(with_gaps(X[90:], 0.3, rng), y[90:]) > 0.85
    assert len(model.trace_["lambda_y"]) == 8
    if rule != "linear":
        assert model.trace_["lambda_y"].max() <= model.prior_.max_lambda_y == 10 * X.shape[1]
    assert ("lambda_h" in model.trace_) == (rule == "linear")
    assert_allclose(model.predict_proba(np.full((1, 18), np.nan)), 1 / 3)


def test_the_linear_rule_cannot_join_chains_that_have_no_label_channel(rng):
    X, y = blobs()
    X[0, 0] = np.nan
    model = JBDCClassifier(n_sweeps=2, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="needs the label channel"):
        model.set_params(rule="linear").fit(X, y)


@pytest.mark.parametrize("model", [JBDCClassifier(n_sweeps=0), NoDictionaryControl()], ids=str)
@pytest.mark.parametrize(
    ("scaling", "step"), [("columns", StandardScaler()), ("rows", Normalizer())]
)
def test_scaling_equals_scikit_learns(model, scaling, step):
    X, y = load_wine(return_X_y=True)
    model = clone(model).set_params(random_state=0, scaling="none")
    expected = make_pipeline(step, clone(model)).fit(X, y).predict_proba(X)
    assert_allclose(
        model.set_params(scaling=scaling).fit(X, y).predict_proba(X), expected, atol=1e-6
    )


@pytest.mark.parametrize("rule", ["linear", "refit"])
def test_one_gap_does_not_ruin_a_rule(rule):
    X, y = load_wine(return_X_y=True)
    X[0, 3] = np.nan
    model = JBDCClassifier(rule=rule, n_chains=2, random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.85


def test_mixed_units_are_imputed_and_coded_better_than_by_column_means(rng):
    X = load_wine().data
    holed = with_gaps(X, 0.2, rng)
    model = BetaProcessDictionary(32, 60, n_chains=2, random_state=0).fit(holed)
    errors = [
        np.std(((filled - X) / X.std(axis=0))[np.isnan(holed)])
        for filled in (
            model.impute(holed),
            model.inverse_transform(model.transform(holed)),
            np.nanmean(holed, axis=0),
        )
    ]
    assert errors == sorted(errors)


def test_a_masked_array_has_gaps_and_a_constant_column_stays_constant(rng):
    holed = with_gaps(np.column_stack([blobs()[0], np.full(60, 1e-4)]), 0.2, rng)
    masked = np.ma.masked_equal(np.nan_to_num(holed, nan=-999), -999)
    model = BetaProcessDictionary(4, 4, n_chains=1, scaling="columns", random_state=0)
    filled, std = model.fit(masked).impute(masked, return_std=True)
    assert_array_equal(filled, model.fit(holed).impute(holed))
    assert_allclose(filled[:, -1], 1e-4)
    assert not std[:, -1].any()


def test_a_classifier_of_complete_rows_fills_an_empty_row_with_the_column_means():
    X, y = blobs()
    model = JBDCClassifier(n_sweeps=2, random_state=0).fit(X, y)
    assert_allclose(model.impute([[np.nan] * 4])[0], X.mean(axis=0))
