"""The docs' example of steps in another language."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs" / "verify"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("octave-cli"), reason="Octave is not installed")
def test_a_wrong_step_in_octave_is_blamed_and_a_right_one_passes(tmp_path):
    right = (DOCS / "steps.m").read_text(encoding="utf-8")
    (tmp_path / "wrong.m").write_text(right.replace("numel (y) / 2", "numel (y)"), encoding="utf-8")
    reports = [
        subprocess.check_output([sys.executable, DOCS / "piped.py", script], encoding="utf-8")
        for script in (DOCS / "steps.m", tmp_path / "wrong.m")
    ]
    assert reports[0].startswith("PASS")
    assert reports[1].startswith("FAIL: wrong: variance (")
