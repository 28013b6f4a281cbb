"""What every classifier promises, whatever its model."""

import enum
import pickle
import signal

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayesdict import (
    BetaProcessClassifier,
    GibbsISVMClassifier,
    JBDCClassifier,
    M2DPMClassifier,
    VariationalISVMClassifier,
)
from bayesdict.baselines import DPMNLClassifier, DPSVMClassifier
from bayesdict.core.chain import Chain
from bayesdict.jbdc import NoDictionaryControl
from tests.problems import blobs

SAMPLERS = {
    "jbdc": JBDCClassifier(n_sweeps=6, random_state=0),
    "jbdc-collapsed": JBDCClassifier(8, 6, "refit", "collapsed", random_state=0),
    "beta-process": BetaProcessClassifier(8, 1, 1, 0, whitening=1, noise_cap=30),
    "gibbs-isvm": GibbsISVMClassifier(n_sweeps=6, n_chains=1, random_state=0),
    "dpmnl": DPMNLClassifier(n_sweeps=6, n_chains=1, random_state=0),
}
CLASSIFIERS = SAMPLERS | {
    "jbdc-linear": JBDCClassifier(n_sweeps=6, rule="linear", random_state=0),
    "m2dpm": M2DPMClassifier(n_starts=2, random_state=0),
    "m2dpm-single": M2DPMClassifier(n_starts=0, gate="hard", random_state=0),
    "variational-isvm": VariationalISVMClassifier(n_starts=2, random_state=0),
    "dp+svm": DPSVMClassifier(n_starts=1, random_state=0),
    "control": NoDictionaryControl(random_state=0),
}
Colour = enum.Enum("Colour", "RED GREEN BLUE")


@pytest.fixture(params=CLASSIFIERS)
def model(request):
    return clone(CLASSIFIERS[request.param])


@pytest.fixture(params=SAMPLERS)
def sampler(request):
    return clone(SAMPLERS[request.param])


@parametrize_with_checks(list(CLASSIFIERS.values()))
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def awkward_data():
    X, y = blobs(n_rows=30)
    return {
        "zero rows": (X * (np.arange(30) % 5 > 0)[:, None], y),
        "constant columns": (np.column_stack([X, np.zeros(30), np.full(30, 0.1)]), y),
        "duplicate rows": (np.tile(X[:3], (10, 1)), y),
        "duplicates with opposite labels": (np.vstack([X, X]), np.r_[y, (y + 1) % 3]),
        "a class of one": (X, np.r_[y[:-1], 7]),
        "only classes of one": (X[:3], y[:3]),
        "two rows": (X[:2], y[:2]),
        "one column": (X[:, :1], y),
        "more columns than rows": blobs(n_rows=9, n_features=200),
        "all zeros": (0 * X, y),
    }


@pytest.mark.filterwarnings("ignore:The new rows lie far outside")
@pytest.mark.parametrize("case", awkward_data())
def test_awkward_data_gives_probabilities(model, case):
    X, y = awkward_data()[case]
    probabilities = model.fit(X, y).predict_proba(np.vstack([X, 0 * X[:1], 1e6 + X[:1]]))
    assert probabilities.min() >= 0
    assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize(
    "names",
    [
        ["b", "a", "c"],
        [-1, 10**12, 3],
        [2.0, 1.0, 0.0],
        list(Colour),
        np.array([1, "a", 2], object),
    ],
    ids=["strings", "integers", "floats", "enums", "mixed"],
)
def test_any_label_type(model, names):
    X, y = blobs()
    labels = np.asarray(names)[y]
    assert np.mean(model.fit(X, labels).predict(X) == labels) > 0.9


def test_the_layout_of_x_does_not_matter(model):
    X, y = blobs()
    expected = clone(model).fit(X, y).predict_proba(X)
    for rows in np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], X.tolist():
        assert_array_equal(model.fit(rows, y).predict_proba(rows), expected)


def test_bad_data_is_named_and_leaves_the_earlier_fit_whole(model):
    X, y = blobs()
    table = pd.DataFrame(X, columns=["a", "b", "height", "d"])
    expected = model.fit(table, y).predict_proba(table)
    spoiled = table.copy()
    spoiled.loc[5, "height"] = np.inf
    for rows, labels, message in [
        (spoiled, y, "inf in row 5, column 'height'"),
        (X[:, :2], 0 * y, "one class only"),
        (X, y[:-1], "inconsistent numbers of samples"),
        (X, X[:, 0], "continuous"),
        (X, X[:, 0].astype(object), "continuous"),
        (X, np.array([*y[:-1], None]), "no label in row 59"),
        (X, ["a", "b"] * 29 + ["a", np.nan], "no label in row 59"),
        (X, pd.Series(["a", "b"] * 29 + ["a", None], dtype="string"), "no label in row 59"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(rows, labels)
    assert_array_equal(model.predict_proba(table), expected)
    with pytest.raises(ValueError, match=r"has 3 features, but \w+ is expecting 4"):
        model.fit(X, y).predict(X[:, :3])


@pytest.mark.parametrize(
    "parameter",
    [
        {"n_sweeps": -1},
        {"n_chains": 0},
        {"n_threads": 0},
        {"n_jobs": 0},
        {"n_draws": 0},
        {"backend": "c"},
        {"random_state": "x"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(sampler, parameter):
    with pytest.raises(ValueError, match=next(iter(parameter))):
        sampler.set_params(**parameter).fit(*blobs())


def assert_same_fit(first, second, X):
    assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    for name, values in first.trace_.items():
        assert_array_equal(values, second.trace_[name])


def test_20_sweeps_and_30_more_equal_50_whatever_the_jobs(sampler):
    X, y = blobs()
    whole = clone(sampler).set_params(n_sweeps=50, n_chains=2).fit(X, y)
    sampler.set_params(n_sweeps=20, n_chains=2, n_jobs=2, warm_start=True)
    for backend in "threading", "loky":
        with parallel_config(backend):
            resumed = pickle.loads(pickle.dumps(clone(sampler).fit(X, y)))
            assert_same_fit(resumed.set_params(n_sweeps=30).fit(X, y), whole, X)


def test_a_warm_start_refuses_other_data_or_another_model(sampler):
    X, y = blobs()
    sampler.set_params(warm_start=True).fit(X, y)
    for changed in (X + 1e-9, y), (X, y[::-1]):
        with pytest.raises(ValueError, match="X or y has changed"):
            sampler.fit(*changed)
    with pytest.raises(ValueError, match="n_chains cannot change"):
        sampler.set_params(n_chains=3).fit(X, y)


def test_ctrl_c_ends_with_the_sweep_and_the_chain_can_go_on(sampler, monkeypatch):
    X, y = blobs()
    whole = clone(sampler).set_params(n_sweeps=12).fit(X, y)
    step = Chain.step

    def interrupted_step(chain, n_threads=1):
        if chain.n_sweeps == 4 and chain in getattr(sampler, "_chains", ()):  # Not a trial's.
            signal.raise_signal(signal.SIGINT)
        step(chain, n_threads)

    monkeypatch.setattr(Chain, "step", interrupted_step)
    # A test runner in the background starts with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            sampler.set_params(n_sweeps=10**9).fit(X, y)
    finally:
        signal.signal(signal.SIGINT, before)
    with pytest.raises(NotFittedError):
        sampler.predict(X)
    monkeypatch.undo()
    # The fifth sweep is either finished or dropped.
    done = sampler._chains[0].n_sweeps
    assert done in (4, 5)
    assert_same_fit(sampler.set_params(n_sweeps=12 - done, warm_start=True).fit(X, y), whole, X)


@pytest.mark.parametrize("sampler", [name for name in SAMPLERS if name != "dpmnl"], indirect=True)
def test_the_backends_agree(sampler):
    X, y = blobs(n_rows=15)
    plain = clone(sampler).set_params(backend="reference").fit(X, y)
    assert_allclose(sampler.fit(X, y).trace_["log_joint"], plain.trace_["log_joint"], rtol=1e-8)
    assert_allclose(sampler.predict_proba(X), plain.predict_proba(X), atol=1e-6)


def test_the_progress_bar_shows_only_when_asked(sampler, capsys):
    sampler.fit(*blobs())
    assert capsys.readouterr() == ("", "")
    sampler.set_params(verbose=True).fit(*blobs())
    assert f"{sampler.n_sweeps}/{sampler.n_sweeps}" in capsys.readouterr().err
