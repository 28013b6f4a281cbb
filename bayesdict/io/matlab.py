"""MATLAB files, which a child process converts to npz.

SciPy's and HDF5's parsers can crash or hang on a damaged file, and must not take the caller along.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bayesdict.io.npz import read_npz
from bayesdict.io.request import Request
from bayesdict.io.table import Table

REFUSED, OUT_OF_MEMORY = 3, 4


def read_matlab(path: Path, request: Request) -> Table:
    """The table that the variables in a MATLAB file make."""
    with tempfile.TemporaryDirectory() as folder:
        converted = Path(folder, "variables.npz")
        try:
            child = subprocess.run(
                [sys.executable, "-P", "-m", "bayesdict.io.matlab_child", path, converted],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=60 + path.stat().st_size / 1e6,
            )
        except subprocess.TimeoutExpired:
            raise ValueError("It is damaged: the MATLAB reader never finished.") from None
        message = child.stdout.decode(errors="replace")
        if child.returncode == OUT_OF_MEMORY:
            raise MemoryError(message)
        if child.returncode == REFUSED:
            raise ValueError(message)
        if child.returncode:
            cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ValueError(f"It is damaged: the MATLAB reader crashed. {cause}".strip())
        return read_npz(converted, request)
