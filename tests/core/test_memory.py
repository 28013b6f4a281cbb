"""What cannot fit is refused at once, whichever limit it would break."""

import os
import subprocess
import sys

import pytest

from bayesdict.core import machine

LIMITED = """
import resource, numpy as np
from bayesdict import *
from bayesdict.verify import check_sampler
resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
def fit(model, n_rows, n_columns, n_classes=2):
    model.fit(np.random.default_rng(0).random((n_rows, n_columns)), np.arange(n_rows) % n_classes)
def nested(rng):
    state = rng.normal()
    for _ in range(5000):
        state = {"inner": state}
    return state, 0.0
for line in input().split(";"):
    try:
        exec(line)
    except (MemoryError, ValueError) as error:
        print(error)
"""
REFUSALS = {
    "fit(JBDCClassifier(4000), 100_000, 2)": "The state for 100,000 rows and 4,000 atoms needs",
    "fit(BetaProcessClassifier(), 40_000, 2, 20_000)": "y holds 20,000 classes",
    "fit(M2DPMClassifier(), 10**6, 1, 10**6)": "y holds 1,000,000 classes",
    "fit(GibbsISVMClassifier(n_chains=10**9), 9, 2)": "n_chains must be at most 10,000",
    "fit(VariationalISVMClassifier(n_starts=10**9), 9, 2)": "n_starts must be at most 10,000",
    "fit(JBDCClassifier(n_sweeps=10**9, n_draws=10**9), 9, 2)": "At most 1,000,000 draws",
    "fit(GibbsISVMClassifier(n_sweeps=200_000, n_draws=10**5), 9, 20_000)": "Keeping 100,000 draws",
    "fit(GibbsISVMClassifier(n_sweeps=200_000, n_draws=10**5), 9, 1500)": "Keeping 400,000 draws",
    "check_sampler(nested, {'step': print})": "A state or its data may be nested at most 150 deep",
}


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "5000"}),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "5000", "c/memory.max": "1"}),
        ("3:cpu:/c\n4:memory:/a", {"memory/a/memory.limit_in_bytes": "5000"}),
        ("4:memory:/as/the/host/names/it", {"memory/memory.limit_in_bytes": "5000"}),
    ],
)
def test_control_groups_of_either_version_at_any_depth(membership, files, tmp_path, monkeypatch):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "MEMBERSHIPS", tmp_path / "membership")
    monkeypatch.setattr(machine, "CONTROL_GROUPS", tmp_path)
    assert machine.memory_limit() == 5000


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer reserves terabytes")
def test_ulimit():
    command, lines = [sys.executable, "-c", LIMITED], ";".join(REFUSALS)
    result = subprocess.run(command, input=lines, capture_output=True, text=True, timeout=120)
    for message, due in zip(result.stdout.splitlines(), REFUSALS.values(), strict=True):
        assert message.startswith(due)
