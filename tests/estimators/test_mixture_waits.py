"""The mixtures can be stopped in the middle of any stage."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from bayesdict import GibbsISVMClassifier, isvm, load, m2dpm, variational
from bayesdict.core import Noise, progress
from bayesdict.estimators.mixtures import gibbs
from bayesdict.isvm import sweep
from bayesdict.isvm.chain import ISVMChain
from bayesdict.isvm.families import Gaussian
from tests.problems import blobs
from tests.saved.cases import CASES, training_data


@pytest.mark.skipif(sys.platform == "win32", reason="It needs POSIX signals.")
@pytest.mark.parametrize("n_whole", [7, 2 * ISVMChain.n_passes + 2], ids=["warm-up", "sampling"])
def test_ctrl_c_drops_only_the_sweep_in_hand(n_whole, ctrl_c, tmp_path, monkeypatch):
    X, y = training_data("gibbs-isvm")
    whole = clone(CASES["gibbs-isvm"]).set_params(held_out_trial=False).fit(X, y)
    run, calls = sweep.sweep, []

    def stopped_halfway(state, *others):
        calls.append(1)
        if len(calls) == n_whole + 1:
            state.z[:], state.eta[:] = 0, np.nan
            ctrl_c()
            progress.check_interrupt()
        return run(state, *others)

    monkeypatch.setattr(sweep, "sweep", stopped_halfway)
    stopped = clone(whole).set_params(checkpoint=tmp_path / "run")
    with pytest.raises(KeyboardInterrupt):
        stopped.fit(X, y)
    kept = [each.n_passes - each.passes_left + each.n_sweeps for each in stopped._chains]
    assert sum(kept) == n_whole
    resumed = clone(stopped).fit(X, y)
    done = stopped._chains[0].n_sweeps
    stopped.set_params(warm_start=True, n_sweeps=whole.n_sweeps - done, checkpoint=None).fit(X, y)
    for model in resumed, stopped, load(tmp_path / "run"):
        assert_array_equal(model.trace_["log_joint"], whole.trace_["log_joint"])
        assert_array_equal(model.predict_proba(X), whole.predict_proba(X))


@pytest.mark.parametrize("step", ["sweep", "m2dpm", "variational"])
def test_a_long_compiled_step_asks_whether_to_stop(step, rng, monkeypatch):
    def stop():
        raise KeyboardInterrupt

    data = isvm.Data(rng.normal(size=(2000, 1)), np.arange(2000) % 2, rng.normal(size=(2000, 400)))
    prior, z = isvm.Prior(Gaussian([0])), np.zeros(2000, dtype=np.intp)
    state = isvm.State(z, np.zeros((1, 1)), np.zeros((1, 1, 400)))
    steps = {
        "sweep": lambda: sweep.sweep(state, data, prior, Noise(0), reassign=False),
        "m2dpm": lambda: m2dpm.minimise(data, m2dpm.Settings(prior.family), max_iter=1),
        "variational": lambda: variational.minimise(data, prior, z, max_iter=1),
    }
    # Only the compiled loops look this name up afresh.
    monkeypatch.setattr(progress, "check_interrupt", stop)
    with pytest.raises(KeyboardInterrupt):
        steps[step]()


def test_chains_in_threads_are_the_chains_in_turn(monkeypatch):
    monkeypatch.setattr(gibbs, "LEAST_WORK_FOR_THREADS", 0)
    models = [GibbsISVMClassifier(n_sweeps=5, n_threads=n, random_state=0) for n in (1, 3)]
    assert_array_equal(*(model.fit(*blobs(n_rows=18)).trace_["log_joint"] for model in models))
