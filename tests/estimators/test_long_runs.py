"""Checkpoints, killed runs and clusters: each ends with the uninterrupted chain, bit for bit."""

import errno
import pickle
import signal
import subprocess
import sys
import time
from unittest.mock import Mock

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from bayesdict import JBDCClassifier, load, save
from bayesdict.core.chain import Chain
from bayesdict.estimators import gaussian_rule
from tests.problems import blobs
from tests.saved.cases import CASES, answers, training_data

SAMPLERS = ["jbdc", "jbdc-gaps", "beta-process-gaps", "dictionary-gaps", "gibbs-isvm", "dpmnl"]
FIT = """
import pickle, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
model, X, y = pickle.load(sys.stdin.buffer)
model.fit(X, y)
"""


def assert_same_run(first, second, X):
    assert_array_equal(answers(first, X), answers(second, X))
    for name, values in first.trace_.items():
        assert_array_equal(values, second.trace_[name])


@pytest.mark.parametrize("case", SAMPLERS)
def test_20_sweeps_saved_and_30_more_equal_50(case, tmp_path):
    X, y = training_data(case)
    save(clone(CASES[case]).set_params(n_sweeps=20).fit(X, y), tmp_path / "model")
    resumed = load(tmp_path / "model").set_params(n_sweeps=30, warm_start=True, n_jobs=2).fit(X, y)
    assert_same_run(resumed, clone(CASES[case]).set_params(n_sweeps=50).fit(X, y), X)


@pytest.mark.parametrize("case", SAMPLERS)
def test_a_crash_loses_only_the_sweeps_since_the_checkpoint(case, tmp_path, monkeypatch):
    X, y = training_data(case)
    model = clone(CASES[case]).set_params(n_sweeps=10)
    whole = clone(model).fit(X, y)
    model.set_params(checkpoint=tmp_path / "run", checkpoint_every=0)
    step, steps = Chain.step, []

    def counted_step(chain, n_threads=1):
        step(chain, n_threads)
        if chain.n_draws == model.n_draws:  # Not a trial of the prior.
            steps.append(chain.n_sweeps)
        if len(steps) == 12:
            raise RuntimeError("crash")

    monkeypatch.setattr(Chain, "step", counted_step)
    with pytest.raises(RuntimeError, match="crash"):
        clone(model).fit(X, y)
    with pytest.raises(NotFittedError):
        answers(load(tmp_path / "run"), X)
    steps[:] = [0] * 13
    assert_same_run(clone(model).fit(X, y), whole, X)
    assert min(steps[13:]) == 6
    assert_same_run(load(tmp_path / "run"), whole, X)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("case", "name"), [("jbdc", "SIGKILL"), ("gibbs-isvm", "SIGINT")])
def test_a_process_stopped_at_any_moment_goes_on_to_the_same_end(case, name, tmp_path):
    X, y = training_data(case)
    path = tmp_path / "run"
    model = clone(CASES[case]).set_params(n_sweeps=10**9, checkpoint=path, checkpoint_every=0.001)
    with subprocess.Popen([sys.executable, "-c", FIT], stdin=subprocess.PIPE) as child:
        try:
            pickle.dump((model, X, y), child.stdin)
            child.stdin.close()
            while not path.exists() and child.poll() is None:
                time.sleep(0.01)
            time.sleep(0.2)  # Most of which it spends in writing checkpoints.
            child.send_signal(getattr(signal, name))
            assert child.wait(60) == -getattr(signal, name)
        finally:
            child.kill()
    last = max(chain.n_sweeps for chain in load(path)._chains) + 3
    resumed = clone(model).set_params(n_sweeps=last).fit(X, y)
    assert_same_run(resumed, clone(CASES[case]).set_params(n_sweeps=last).fit(X, y), X)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_atoms": 9}, "other n_atoms"),
        ({"random_state": 1}, "other random_state"),
        ({"scheme": "collapsed"}, "other scheme"),
        ({"n_sweeps": 2}, "at sweep 4, past the 2"),
        ({}, "other data"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_kept(change, message, tmp_path):
    X, y = training_data("jbdc")
    model = clone(CASES["jbdc"]).set_params(checkpoint=tmp_path / "run").fit(X, y)
    before = model.checkpoint.read_bytes()
    with pytest.raises(ValueError, match=message):
        clone(model).set_params(**change).fit(X if change else X + 1, y)
    assert model.checkpoint.read_bytes() == before


def test_labels_that_are_equal_are_the_same_data_whatever_their_type(tmp_path):
    X, y = blobs(n_rows=18)
    model = JBDCClassifier(8, 2, random_state=0, checkpoint=tmp_path / "run").fit(X, y)
    clone(model).fit(X, y.astype(float))
    model.set_params(warm_start=True, checkpoint=None)
    for labels in y.astype(float), y, y:
        model.fit(X, labels)
    assert model.trace_["log_joint"].shape == (1, 9)
    with pytest.raises(ValueError, match="X or y has changed"):
        model.fit(X, y + 1)


def test_a_checkpoint_never_replaces_another_kind_of_file(tmp_path):
    (path := tmp_path / "data.csv").write_text("a,b")
    with pytest.raises(ValueError, match="not a bayesdict model file"):
        JBDCClassifier(checkpoint=path).fit(*training_data("jbdc"))
    assert path.read_text() == "a,b"


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_chains():
    from distributed import Client, get_task_stream

    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with Client(dashboard_address=None, **settings) as client:
        for case in "jbdc", "gibbs-isvm":
            X, y = training_data(case)
            with parallel_config("dask"), get_task_stream(client) as tasks:
                spread = clone(CASES[case]).set_params(n_chains=3, n_jobs=-1).fit(X, y)
            assert tasks.data
            assert_same_run(spread, clone(CASES[case]).set_params(n_chains=3).fit(X, y), X)


def test_the_kept_draws_do_not_grow_with_the_sweeps():
    X, y = training_data("jbdc")
    model = JBDCClassifier(8, 500, n_draws=5, random_state=0).fit(X, y)
    sweeps = np.array(list(model._chains[0].draws))
    assert 2 < len(sweeps) <= 5
    assert sweeps.min() > 250


def test_a_checkpoint_with_no_label_channel_is_not_taken_for_the_linear_rule(tmp_path):
    X, y = training_data("jbdc-gaps")
    model = clone(CASES["jbdc-gaps"]).set_params(checkpoint=tmp_path / "run").fit(X, y)
    with pytest.raises(ValueError, match="other rule"):
        model.set_params(rule="linear").fit(X, y)


def test_a_model_that_cannot_be_saved_fails_before_it_samples(tmp_path):
    class Mine(JBDCClassifier):
        pass

    with pytest.raises(ValueError, match="pickle for a pipeline or a subclass"):
        Mine(n_sweeps=10**9, checkpoint=tmp_path / "run").fit(*training_data("jbdc"))


def test_a_failed_checkpoint_is_named_and_ends_no_run(tmp_path, monkeypatch):
    (X, y), path = training_data("jbdc"), tmp_path / "run"
    model, step = clone(CASES["jbdc"]).set_params(checkpoint=path), Chain.step
    model.checkpoint_every = 0

    def full_disk(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    def step_and_fill_the_disk(chain, n_threads):
        monkeypatch.setattr(np.lib.format, "write_array", full_disk)
        step(chain, n_threads)

    monkeypatch.setattr(Chain, "step", step_and_fill_the_disk)
    with pytest.warns(UserWarning, match="No space") as caught:
        model.fit(X, y)
    assert repr(str(path)) in str(caught[0].message)
    assert_same_run(model, clone(CASES["jbdc"]).fit(X, y), X)


def test_a_second_run_cannot_share_a_checkpoint(tmp_path, monkeypatch):
    X, y = training_data("jbdc")
    first = clone(CASES["jbdc"]).set_params(checkpoint=tmp_path / "run")
    second = clone(first).set_params(random_state=99)
    start = Chain.__init__

    def start_both(*arguments, **options):  # By now, the first has written nothing.
        monkeypatch.undo()
        with pytest.raises(ValueError, match="Another run is writing"):
            second.fit(X, y)
        start(*arguments, **options)

    monkeypatch.setattr(Chain, "__init__", start_both)
    first.fit(X, y)
    assert Chain.__init__ is start
    assert list(tmp_path.iterdir()) == [tmp_path / "run"]


def test_ctrl_c_in_the_fitting_of_the_rule_loses_no_sweep(tmp_path, monkeypatch):
    X, y = blobs(n_rows=18)
    whole = JBDCClassifier(8, 4, random_state=0).fit(X, y)
    stopped = clone(whole).set_params(checkpoint=tmp_path / "run")
    with monkeypatch.context() as patch:
        patch.setattr(gaussian_rule, "calibrate", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            stopped.fit(X, y)
    monkeypatch.setattr(Chain, "step", Mock(side_effect=AssertionError("it swept again")))
    from_file = clone(stopped).fit(X, y)
    stopped.set_params(warm_start=True, n_sweeps=0, checkpoint=None).fit(X, y)
    for model in from_file, stopped:
        assert_array_equal(model.predict_proba(X), whole.predict_proba(X))
