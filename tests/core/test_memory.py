"""What cannot fit is refused at once, whichever limit it would break."""

import os
import subprocess
import sys

import pytest

from bayesdict.core import machine

LIMITED = """
import resource, numpy as np, bayesdict
model, y = bayesdict.JBDCClassifier(n_atoms=4000), np.arange(100_000) % 2
resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30, 4 * 2**30))
model.fit(np.c_[y, np.arange(len(y)) % 3], y)
"""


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
    result = subprocess.run([sys.executable, "-c", LIMITED], capture_output=True, text=True)
    assert "MemoryError: The state for 100,000 rows and 4,000 atoms needs" in result.stderr
