"""The docs build must fail on a gap between code and equations, in either direction."""

import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytest.importorskip("sphinx")

ROOT = Path(__file__).parents[1]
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
    shutil.copytree(ROOT / "docs" / "_ext", tmp_path / "docs" / "_ext")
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


@pytest.mark.slow
def test_the_api_reference_must_list_each_public_name_and_describe_each_parameter(tmp_path):
    conf = "import api_entries\ndel api_entries._glossary()['datasets']['n_features']\n"
    conf += "extensions = ['sphinx.ext.autodoc', 'sphinx.ext.napoleon', 'api_entries']"
    (tmp_path / "conf.py").write_text(conf)
    (tmp_path / "index.rst").write_text(".. autofunction:: bayesdict.datasets.make_hidden_rules")
    build = subprocess.run(
        [sys.executable, "-m", "sphinx", "-q", "-b", "text", ".", "_build"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT / "docs" / "_ext", ROOT]))},
        capture_output=True,
        encoding="utf-8",
    )
    for name in "datasets.make_synth_1", "jbdc.reference.inclusion", "isvm.conditionals.assignment":
        assert f"bayesdict.{name} is public, but the API reference lacks it" in build.stderr
    assert "make_hidden_rules is public" not in build.stderr
    assert "datasets.make_hidden_rules nor parameters.toml describes n_features" in build.stderr
    assert "The number of rows." in (tmp_path / "_build" / "index.txt").read_text(encoding="utf-8")


def test_the_search_for_leaks_finds_each_kind_of_secret_even_inside_a_wheel(tmp_path):
    check = runpy.run_path(str(ROOT / "docs" / "check_student_edition.py"))
    lines, course = check["telltales"](), ROOT / "docs" / "course"
    secrets = [*course.glob("keys/*.py"), *course.glob("code/*_solution.py"), course / "exam.rst"]
    starters = list(course.glob("code/*_starter.py"))
    for number, path in enumerate(secrets + starters):
        with zipfile.ZipFile(wheel := tmp_path / f"{number}.whl", "w") as archive:
            archive.write(path, "innocent.py")
        assert bool(check["leaks"]([wheel], lines)) == (path in secrets), path
