"""``bayesdict fit``, stopped and run again, ends with the model of an unbroken run."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from bayesdict import load

# The child signals itself in the middle of its fourth sweep, so that no timing is involved.
CHILD = """
import os, signal, sys
from bayesdict.cli import main
from bayesdict.core.chain import Chain

def record(chain, traced, record=Chain._record):
    if chain.n_sweeps == 4 and len(chain.state.z) == 36:  # Not a trial's.
        os.kill(os.getpid(), int(sys.argv[1]))
    record(chain, traced)

Chain._record = record
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It needs POSIX signals.")
@pytest.mark.parametrize("model", ["jbdc", "gibbs-isvm"])
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_the_same_command_goes_on(run, model, name, code):
    line = f"fit data.csv --model {model} --sweeps 12 --chains 2"
    # Ctrl-C saves by itself; after a kill there is only the last regular checkpoint.
    line += " --set checkpoint_every=0" * (name == "SIGKILL")
    command = [sys.executable, "-c", CHILD, str(getattr(signal, name).value)]
    child = subprocess.run([*command, *line.split(), "-o", "model"], capture_output=True, text=True)
    assert child.returncode == code
    assert "Traceback" not in child.stderr
    assert not Path("model").exists()
    assert load("model.checkpoint")._chains[0].n_sweeps in (3, 4)
    assert "unfinished run" in run("predict model.checkpoint data.csv").err
    assert "other random_state" in run(f"{line} -o model --seed 1").err

    assert "Going on from" in run(f"{line} -o model").err
    assert not Path("model.checkpoint").exists()
    run(f"{line} -o unbroken")
    assert_array_equal(load("model").trace_["log_joint"], load("unbroken").trace_["log_joint"])
    predictions = [run(f"predict {path} data.csv --json").out for path in ("model", "unbroken")]
    assert predictions[0] == predictions[1] != ""


# One call that never returns to Python, as libsvm's does not for minutes.
STUCK = """
import ctypes, os, signal, sys, threading
from sklearn.linear_model import LogisticRegression
from bayesdict.core.chain import Chain
from bayesdict.cli import main

def stuck(*_):
    lock, libc = ctypes.create_string_buffer(256), ctypes.CDLL(None)
    libc.pthread_mutex_init(lock, None)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    while True:
        libc.pthread_mutex_lock(lock)

exec(f"{sys.argv.pop()} = stuck")
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="It needs POSIX signals.")
@pytest.mark.parametrize("call", ["LogisticRegression.fit", "Chain.step"])
def test_ctrl_c_ends_evaluate_inside_compiled_code(table, call):
    command = [sys.executable, "-c", STUCK, "evaluate", "data.csv", "--model", "beta-process"]
    command += ["--sweeps", "1", "--chains", "1", "--set", "n_atoms_per_class=2"]
    child = subprocess.run([*command, call], capture_output=True, text=True, timeout=300)
    assert child.returncode == 130
    assert child.stderr.endswith("\nbayesdict: interrupted\n")
