"""NumPy's npz and npy files. Headers are checked first, and nothing is ever unpickled."""

import math
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from bayesdict.io.limits import check_shape
from bayesdict.io.messages import quoted, reporting_damage
from bayesdict.io.request import Request
from bayesdict.io.table import Table
from bayesdict.io.variables import Variable, arrange

KIND = "a NumPy file"


def read_npz(path: Path, request: Request) -> Table:
    """The table that the arrays in an npz file make."""
    with zipfile.ZipFile(path) as archive:
        variables = [
            _declared(member.filename[:-4], partial(archive.open, member), member.file_size)
            for member in archive.infolist()
            if member.filename.endswith(".npy")
        ]
        return arrange(variables, request)


def read_npy(path: Path, request: Request) -> Table:
    """The table in an npy file."""
    return arrange([_declared("array", lambda: path.open("rb"), path.stat().st_size)], request)


def _declared(name: str, open_file: Callable[[], IO[bytes]], n_bytes: int) -> Variable:
    """A variable as its header describes it."""
    with reporting_damage(KIND), open_file() as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
    is_short = math.prod(shape) * dtype.itemsize > n_bytes and not dtype.hasobject
    if is_short or min(shape, default=0) < 0:
        raise ValueError(f"It is damaged: {quoted(name)} claims the shape {shape} in {n_bytes} B.")

    def load() -> np.ndarray:
        check_shape(f"The array {quoted(name)}", *shape, bytes_each=24 + dtype.itemsize)
        with reporting_damage(KIND), open_file() as file:
            return npy.read_array(file, allow_pickle=False)

    return Variable(name, shape, dtype, load)
