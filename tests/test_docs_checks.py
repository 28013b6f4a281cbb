"""The docs build must fail on a gap between code and equations, in either direction."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("sphinx")

CODE = '''
def linked():
    """:eq:`linked`"""


def unshown():
    """:eq:`unshown`"""


def untested():
    """:eq:`untested`"""


def dangling():
    """:eq:`absent`"""


def silent():
    """No equation."""
'''


def test_each_kind_of_gap_fails_the_build(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "docs" / "_ext", tmp_path / "docs" / "_ext")
    labels = ["linked", "untested", "orphan", "unshown"]
    page = "".join(f".. math::\n   :label: {label}\n\n   x\n\n" for label in labels)
    page += "".join(f".. implementation:: {label}\n\n" for label in labels[:-1])
    for name, text in {
        "docs/index.rst": page,
        "docs/conf.py": "extensions = ['implementation']",
        "bayesdict/toy/reference.py": CODE,
        "tests/test_toy.py": 'def test_it():\n    """:eq:`linked`"""',
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    build = subprocess.run(
        [sys.executable, "-m", "sphinx", "-q", "-W", ".", "_build"],
        cwd=tmp_path / "docs",
        env=os.environ | {"PYTHONPATH": "_ext"},
        capture_output=True,
        text=True,
    )
    assert build.returncode == 1
    for message in [
        "no function cites the equation orphan",
        "no test cites the equation untested",
        "unshown does not link back",
        "dangling cites absent, which is no equation",
        "silent cites no equation",
    ]:
        assert message in build.stderr
    assert "linked" not in build.stderr
