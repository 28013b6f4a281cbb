"""The mathematics needs no other package, no compiled module and no thread, as under Pyodide."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy

import bayesdict

PROGRAM = Path(__file__).with_name("numpy_and_scipy_alone.py")


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_the_mathematics_runs_with_numpy_and_scipy_alone(tmp_path):
    for package in np, scipy:
        (tmp_path / package.__name__).symlink_to(package.__path__[0])
    # Wheels keep their BLAS beside the package.
    for libraries in Path(np.__path__[0]).parent.glob("*py.libs"):
        (tmp_path / libraries.name).symlink_to(libraries)
    compiled = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(bayesdict.__path__[0], tmp_path / "bayesdict", ignore=compiled)
    program = shutil.copy(PROGRAM, tmp_path)
    # -S leaves out site-packages and -E PYTHONPATH, so only the program's folder is searched.
    command = [sys.executable, "-S", "-E", "-W", "error", program]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
