"""Changes to the training rows that say nothing of the label, and must cost no classifier much."""

from functools import cache

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from bayesdict.registry import ESTIMATORS, estimator_class

pytestmark = pytest.mark.slow

SEEDS = range(5)
CLASSIFIERS = [name for name in ESTIMATORS if hasattr(estimator_class(name), "predict_proba")]
TAKE_GAPS = [name for name in CLASSIFIERS if get_tags(estimator_class(name)()).input_tags.allow_nan]
DICTIONARIES = ["BetaProcessClassifier", "JBDCClassifier", "NoDictionaryControl"]
RIVAL = "logistic regression"
MALIGNANT = 0


def plain(rng):
    """Two classes that overlap, in few rows: memorising them does not pay."""
    y = np.arange(1060) % 2
    X = rng.normal(size=(1060, 20)) + 0.5 * y[:, None]
    return X[:60], y[:60], X[60:], y[60:]


def repeated(rng, noise=0.0):
    X, y, *test = plain(rng)
    X = np.repeat(X, 4, axis=0)
    return X + noise * rng.normal(size=X.shape), np.repeat(y, 4), *test


def replicated(rng):
    return repeated(rng, noise=0.1)


def offset(rng):
    X, y, X_test, y_test = plain(rng)
    baseline = rng.uniform(20, 40, size=20)
    return X + baseline, y, X_test + baseline, y_test


def shared_factors(rng):
    X, y, X_test, y_test = plain(rng)
    loadings = 3 * rng.normal(size=(2, 20))
    X, X_test = (rows + rng.normal(size=(len(rows), 2)) @ loadings for rows in (X, X_test))
    return X, y, X_test, y_test


def cancer(rng):
    X, y = load_breast_cancer(return_X_y=True)
    X, X_test, y, y_test = train_test_split(
        X, y, train_size=150, stratify=y, random_state=rng.integers(1000)
    )
    return X, y, X_test, y_test


def without_a_column(rng):
    X, y, X_test, y_test = cancer(rng)
    column = rng.integers(30)
    return np.delete(X, column, axis=1), y, np.delete(X_test, column, axis=1), y_test


def blank_in_one_class(rng):
    """The class shows the column in no row, or in one or two."""
    X, y, *test = cancer(rng)
    column = rng.integers(30)
    X[np.flatnonzero(y == MALIGNANT)[rng.integers(3) :], column] = np.nan
    return X, y, *test


def rare_class(rng):
    X, y, *test = cancer(rng)
    rows = np.r_[np.flatnonzero(y == MALIGNANT)[:15], np.flatnonzero(y != MALIGNANT)]
    return X[rows], y[rows], *test


def oversampled(rng, noise=0.0):
    X, y, *test = rare_class(rng)
    copies = X[rng.integers(15, size=len(X) - 30)]
    copies += noise * X.std(axis=0) * rng.normal(size=copies.shape)
    return np.r_[X, copies], np.r_[y, np.full(len(copies), MALIGNANT)], *test


def jittered(rng):
    return oversampled(rng, noise=0.05)


def interpolated(rng):
    """As SMOTE does, with rows on the lines between the rare ones."""
    X, y, *test = rare_class(rng)
    first, second = X[rng.integers(15, size=(2, len(X) - 30))]
    made = first + rng.random((len(first), 1)) * (second - first)
    return np.r_[X, made], np.r_[y, np.full(len(made), MALIGNANT)], *test


@cache
def scores(name, problem):
    """The means over the seeds of the accuracy, the log loss and the first class's recall."""
    results = []
    for seed in SEEDS:
        X, y, X_test, y_test = problem(np.random.default_rng(seed))
        if name == RIVAL:
            model = make_pipeline(StandardScaler(), LogisticRegression())
        else:
            model = estimator_class(name)(random_state=seed)
        probabilities = model.fit(X, y).predict_proba(X_test)
        guesses = probabilities.argmax(axis=1)
        recall = recall_score(y_test, guesses, pos_label=0)
        results.append([np.mean(guesses == y_test), log_loss(y_test, probabilities), recall])
    return np.mean(results, axis=0)


@pytest.mark.parametrize("repeats", [repeated, replicated])
@pytest.mark.parametrize("name", DICTIONARIES)
def test_rows_entered_four_times_are_as_good_as_once(name, repeats):
    accuracy, loss, _ = scores(name, repeats)
    accuracy_once, loss_once, _ = scores(name, plain)
    assert accuracy > accuracy_once - 0.02
    assert loss < loss_once + 0.05


@pytest.mark.parametrize("nuisance", [repeated, replicated, offset, shared_factors])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_it_does_about_as_well_as_before_or_as_logistic_regression(name, nuisance):
    accuracy, loss, _ = scores(name, nuisance)
    accuracies, losses, _ = np.transpose([scores(name, plain), scores(RIVAL, nuisance)])
    assert accuracy > accuracies.min() - 0.02
    assert loss < losses.max() + 0.05


@pytest.mark.parametrize("name", TAKE_GAPS)
def test_a_column_that_one_class_does_not_show_is_as_good_as_none(name):
    accuracy, loss, _ = scores(name, blank_in_one_class)
    accuracy_without, loss_without, _ = scores(name, without_a_column)
    assert accuracy > accuracy_without - 0.02
    assert loss < loss_without + 0.05


@pytest.mark.parametrize("oversampling", [oversampled, jittered, interpolated])
@pytest.mark.parametrize("name", DICTIONARIES)
def test_oversampling_a_rare_class_does_not_lower_its_recall(name, oversampling):
    assert scores(name, oversampling)[2] >= scores(name, rare_class)[2]
