"""MATLAB files, through SciPy or h5py. The field b of a struct a becomes the array "a.b"."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from scipy.io import matlab
from scipy.sparse import csc_array, issparse

from bayesdict.io.extras import import_for
from bayesdict.io.limits import check_shape
from bayesdict.io.messages import quoted, reporting_damage
from bayesdict.io.variables import UNREADABLE

MOST_DEFLATION = 1100


def read_matlab(path: Path) -> dict[str, np.ndarray]:
    """The arrays, by way of a child process: both parsers can crash or hang on a damaged file."""
    if _is_hdf5(path):
        import_for("A MATLAB 7.3 file", "h5py")
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__, path],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=60 + path.stat().st_size / 1e6,
        )
    except subprocess.SubprocessError as error:
        raise ValueError("It is damaged: the MATLAB reader crashed or never finished.") from error
    if isinstance(answer := pickle.loads(child.stdout), Exception):
        raise answer
    return answer


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays, read in this process."""
    with reporting_damage("a MATLAB file"), path.open("rb") as file:
        if _is_hdf5(path):
            import h5py

            return dict(_flatten("", _from_hdf5(h5py.File(path, "r"))))
        # One at a time, since SciPy calls every object "None" and keeps only the last.
        is_version_4 = matlab.matfile_version(file)[0] == 0
        parts = [file] if is_version_4 else [part for _, part in matlab.varmats_from_mat(file)]
        return dict(pair for part in parts for pair in _flatten("", _from_classic(part)))


def _is_hdf5(path: Path) -> bool:
    """Version 7.3 is HDF5, behind a header of 512 bytes."""
    with path.open("rb") as file:
        return file.read(520)[512:] == b"\x89HDF\r\n\x1a\n"


def _from_classic(file: Any) -> dict[str, Any]:
    with suppress(TypeError):  # An object has no shape.
        for name, shape, _ in matlab.whosmat(file):
            check_shape(f"The variable {quoted(name)}", *shape, bytes_each=8)
    variables = matlab.loadmat(file)
    if isinstance(variables.get("None"), matlab.MatlabOpaque):
        return {variables["None"][0][0].decode(): UNREADABLE}
    return variables


def _from_hdf5(item: Any) -> Any:
    """A value of version 7.3, as SciPy would give it, but with a dict for a struct."""
    import h5py

    kind = item.attrs.get("MATLAB_class", b"")
    if isinstance(item, h5py.Group):
        # Other kinds of link could lead to other files.
        names = [n for n in item if isinstance(item.get(n, getlink=True), h5py.HardLink)]
        fields = {name: _from_hdf5(item[name]) for name in names if name[0] != "#"}
        if "MATLAB_sparse" not in item.attrs:
            return fields
        parts = fields.get("data", []), fields.get("ir", []), fields["jc"]
        return csc_array(parts, shape=(int(item.attrs["MATLAB_sparse"]), len(fields["jc"]) - 1))
    if "MATLAB_empty" in item.attrs:
        return np.empty(0)
    if "MATLAB_object_decode" in item.attrs or item.external or item.is_virtual:
        return UNREADABLE
    check_shape(f"The variable {quoted(item.name[1:])}", *item.shape[::-1])
    array = np.asarray(item).T  # MATLAB stores columns first.
    if kind in (b"char", "char"):
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in array])
    if kind in (b"cell", "cell"):
        return np.frompyfunc(lambda reference: _from_hdf5(item.file[reference]), 1, 1)(array)
    return array


def _flatten(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Plain arrays: a struct's fields, a dense matrix, or the single values in a cell array."""
    if type(value) is np.ndarray and value.dtype.names and value.size == 1:
        value = {field: value[field].item() for field in value.dtype.names}
    if isinstance(value, dict):
        for field in (field for field in value if not field.startswith("__")):
            yield from _flatten(f"{name}.{field}".lstrip("."), value[field])
    elif issparse(value):
        check_shape(f"The sparse matrix {quoted(name)}", *value.shape)
        value.tocsc().check_format(full_check=True)
        yield name, value.toarray()
    elif _is_plain(value):
        yield name, value
    elif type(value) is np.ndarray and all(_is_plain(c) and c.size <= 1 for c in value.flat):
        empty = "" if any(cell.dtype.kind == "U" for cell in value.flat) else np.nan
        yield name, np.reshape([c.item() if c.size else empty for c in value.flat], value.shape)
    else:
        yield name, UNREADABLE


def _is_plain(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "Ubiuf"


def _answer(path: Path) -> dict[str, np.ndarray] | Exception:
    """What the child process sends back."""
    # Shapes inside cells and structs cannot be checked first, so cap what they can claim.
    if sys.platform == "linux":
        child = psutil.Process()
        cap = child.memory_info().vms + 2**28 + 4 * MOST_DEFLATION * path.stat().st_size
        with suppress(ValueError, psutil.Error):  # The user's own limit is lower.
            child.rlimit(psutil.RLIMIT_AS, (cap, child.rlimit(psutil.RLIMIT_AS)[1]))
    try:
        return load_arrays(path)
    except (ValueError, MemoryError) as error:
        return error if str(error) else MemoryError("It claims more than fits in memory.")


if __name__ == "__main__":
    pickle.dump(_answer(Path(sys.argv[1])), sys.stdout.buffer, protocol=5)
