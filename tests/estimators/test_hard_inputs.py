"""Faint signals under large shared ones, and classes of very few rows. Means over five seeds."""

from functools import partial

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import log_loss

from bayesdict import BetaProcessClassifier, JBDCClassifier
from bayesdict.estimators.calibration import calibrate
from bayesdict.estimators.low_rank import low_rank_fill
from bayesdict.jbdc import NoDictionaryControl

SEEDS = range(5)
MODELS = {
    "gaussian": partial(JBDCClassifier, n_sweeps=20),
    "linear": partial(JBDCClassifier, n_sweeps=20, rule="linear"),
    "refit": partial(JBDCClassifier, n_sweeps=20, rule="refit"),
    "control": NoDictionaryControl,
    "beta-process": partial(BetaProcessClassifier, n_chains=1),
}
T = np.linspace(0, 1, 60)


def spectra(per_class, baseline, rng):
    """Three classes, told apart by a peak of 7 times the noise, on a baseline that varies."""
    y = np.repeat(np.arange(3), per_class)
    peaks = np.exp(-(((T - np.array([[0.2], [0.5], [0.8]])) / 0.06) ** 2))
    shapes = np.cos(np.outer(np.arange(3), 3 * T))
    X = 0.9 - 0.6 * T + baseline * rng.normal(size=(len(y), 3)) @ shapes + 0.002 * peaks[y]
    return X + 0.0003 * rng.normal(size=X.shape), y


def accuracy_on_spectra(make, baseline=0.05, offset=0, missing=0):
    scores = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        X, y = spectra(20, baseline, rng)
        X = np.where(rng.random(X.shape) < missing, np.nan, X + offset)
        model = make(random_state=seed).fit(X[::2], y[::2])
        scores.append(model.score(X[1::2], y[1::2]))
    return np.mean(scores)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("baseline", "offset"), [(0.05, 0), (5, 1e4)])
def test_a_large_baseline_hides_no_small_signal(name, baseline, offset):
    assert accuracy_on_spectra(MODELS[name], baseline, offset) >= 0.97


@pytest.mark.parametrize(
    "make",
    [partial(MODELS["gaussian"], n_chains=1), NoDictionaryControl, MODELS["beta-process"]],
    ids=["gaussian", "control", "beta-process"],
)
def test_nor_does_it_with_gaps(make):
    assert accuracy_on_spectra(make, missing=0.1) >= 0.97


def test_the_raw_rows_replace_a_rough_dictionary_unless_it_was_asked_for(monkeypatch, rng):
    monkeypatch.setattr("bayesdict.estimators.jbdc.plan.default_n_atoms", lambda data: 5)
    train = spectra(10, 0.05, rng)
    default = JBDCClassifier(n_sweeps=5, random_state=0).fit(*train)
    assert default.rule_settings_["raw_rows"] == 1
    assert default.score(*spectra(50, 0.05, rng)) >= 0.97
    given = JBDCClassifier(5, n_sweeps=5, random_state=0).fit(*train)
    assert "raw_rows" not in given.rule_settings_


@pytest.mark.parametrize("shape", [(30, 100), (100, 30)])
def test_the_low_rank_fill_is_nearly_as_close_as_the_noise_allows(shape, rng):
    truth = rng.normal(size=(shape[0], 2)) * [1, 0.03] @ rng.normal(size=(2, shape[1]))
    Y = truth + 0.001 * rng.normal(size=shape)
    gaps = rng.random(shape) < 0.2
    errors = low_rank_fill(np.where(gaps, np.nan, Y), np.zeros(len(Y), int)) - Y
    assert not errors[~gaps].any()
    assert errors[gaps].std() < 0.0015


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("load", "sizes"),
    [(load_digits, [1] * 10), (load_breast_cancer, [1, 1]), (load_breast_cancer, [2, 2])],
    ids=["digits", "one row", "two rows"],
)
def test_a_few_rows_do_no_worse_than_the_class_shares(name, load, sizes):
    X, y = load(return_X_y=True)
    losses = []
    for seed in SEEDS:
        order = np.random.default_rng(seed).permutation(len(y))
        train = np.concatenate([order[y[order] == c][:n] for c, n in enumerate(sizes)])
        test = order[-200:]
        model = MODELS[name](random_state=seed).fit(X[train], y[train])
        losses.append(log_loss(y[test], model.predict_proba(X[test])))
    assert np.mean(losses) < np.log(len(sizes))


def test_ruling_out_a_class_that_is_never_held_out_earns_no_confidence(rng):
    scores = rng.normal(size=(200, 3)) - [0, 0, 20]
    calibration = calibrate(scores, np.arange(200) % 2, np.zeros(3)).calibration
    of_two = calibrate(scores[:, :2], np.arange(200) % 2, np.zeros(2)).calibration
    assert calibration.temperature == of_two.temperature
