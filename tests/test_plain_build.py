"""With no C compiler the package installs, and everything runs on the twins."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EVERY_ESTIMATOR = """
import sys, warnings
from pathlib import Path
from numpy import loadtxt, testing
from sklearn.base import clone
import bayesdict
from tests.saved.cases import CASES, answers, training_data

backend, saved = sys.argv[1], Path(sys.argv[2])
with warnings.catch_warnings(record=True, action="always") as caught:
    for case, model in CASES.items():
        if backend == "reference" and case.startswith("dpmnl"):
            continue  # It has no choice of backend, and takes the compiled move if there is one.
        X, y = training_data(case)
        options = {"backend": backend} if hasattr(model, "backend") else {}
        # Comparing two priors takes 228 sweeps, and the record of chains covers it.
        options |= {"prior": {}} if case == "dictionary-gaps" else {}
        model = clone(model).set_params(**options).fit(X, y)
        for method in "transform", "impute", "predict_proba":
            getattr(model, method, len)(X[:3])
        oldest = min(saved.glob(f"format-*/{case}.bayesdict"))
        old = bayesdict.load(oldest).set_params(**options)
        expected = loadtxt(oldest.with_suffix(".csv"), delimiter=",")
        testing.assert_allclose(answers(old, X), expected, atol=1e-6)
files = [getattr(module, "__file__", None) or "" for module in list(sys.modules.values())]
ours = [file for file in files if file.startswith(bayesdict.__path__[0])]
print([file for file in ours if not file.endswith(".py")], [str(w.message)[:40] for w in caught])
"""


def run(*arguments, folder, **environment):
    environment = os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{ROOT}"} | environment
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.slow
def test_the_reference_backend_imports_no_compiled_module(tmp_path):
    result = run("-c", EVERY_ESTIMATOR, "reference", ROOT / "tests/saved", folder=tmp_path)
    assert result.stdout == "[] []\n", result.stderr


def install(folder, **environment):
    source = folder / "source"
    shutil.copytree(ROOT / "bayesdict", source / "bayesdict", ignore=shutil.ignore_patterns("*.so"))
    for name in "setup.py", "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, source)
    command = "-m", "pip", "install", "--no-deps", "--target", folder / "site", source
    return run(*command, folder=source, CC="false", PYTHONPATH="", **environment)


@pytest.mark.slow
def test_a_build_that_must_be_compiled_fails_without_a_compiler(tmp_path):
    result = install(tmp_path, BAYESDICT_REQUIRE_COMPILED="1")
    assert result.returncode
    assert "needs a C compiler" in result.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="CC does not choose the compiler there")
def test_with_no_compiler_it_installs_and_works(tmp_path):
    result, site = install(tmp_path, BAYESDICT_REQUIRE_COMPILED=""), tmp_path / "site"
    assert result.returncode == 0, result.stderr

    def command(*arguments):
        result = run("-m", "bayesdict", *arguments, folder=site)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    assert "pure Python" in command("--version")
    result = run("-c", EVERY_ESTIMATOR, "cython", ROOT / "tests/saved", folder=site)
    assert result.stdout == "[] ['bayesdict was installed without a C comp']\n", result.stderr
    assert "after training on 150" in command("demo")
    assert json.loads(command("check", ROOT / "docs/course/code/ex13_solution.py", "--json"))[
        "passed"
    ]
    assert "vectors.json" in command("vectors")
