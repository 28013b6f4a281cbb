"""The program that copies a MATLAB file's numbers and strings into an npz file.

The field b of a struct a becomes the array "a.b".
"""

import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from bayesdict.io.limits import check_shape
from bayesdict.io.matlab import OUT_OF_MEMORY, REFUSED
from bayesdict.io.messages import quoted, reporting_damage

Named = Iterator[tuple[str, Any]]
KIND = "a MATLAB file"
MOST_DEFLATION = 1100
# Stands for what cannot be read, such as MATLAB's table, string and categorical objects.
UNREADABLE = np.zeros((), dtype="V1")


def convert(source: Path, target: Path) -> None:
    """Write every variable of ``source`` to ``target``."""
    with source.open("rb") as file:
        is_hdf5 = file.read(520)[512:] == b"\x89HDF\r\n\x1a\n"
    with zipfile.ZipFile(target, "w") as archive:
        for name, value in _read_hdf5(source) if is_hdf5 else _read_classic(source):
            if hasattr(value, "toarray"):
                check_shape(f"The sparse matrix {quoted(name)}", *value.shape)
                with reporting_damage(KIND):
                    value = value.tocsc()
                    value.check_format(full_check=True)
                value = value.toarray()
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)


def _read_classic(path: Path) -> Named:
    from scipy.io import loadmat, whosmat

    with reporting_damage(KIND):
        declared = whosmat(path, appendmat=False)
    for name, shape, kind in declared:
        if kind != "sparse":
            check_shape(f"The variable {quoted(name)}", *shape)
    _cap_memory(2**28 + 4 * MOST_DEFLATION * path.stat().st_size)
    with reporting_damage(KIND):
        variables = loadmat(path, appendmat=False)
    _cap_memory(None)
    for name, value in variables.items():
        if not name.startswith("__"):
            yield from _flatten(name, value)


def _cap_memory(n_more_bytes: int | None) -> None:
    """Shapes inside cells and structs cannot be checked first, so cap what they can claim."""
    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        if hard == resource.RLIM_INFINITY:
            in_use = psutil.Process().memory_info().vms
            soft = hard if n_more_bytes is None else in_use + n_more_bytes
            resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


def _flatten(name: str, value: Any) -> Named:
    if not isinstance(value, np.ndarray):
        yield name, value if hasattr(value, "toarray") else UNREADABLE
    elif type(value) is np.ndarray and value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _flatten(f"{name}.{field}", value[field].item())
    elif value.dtype == object:
        yield name, _from_cells(list(value.flat), value.shape)
    else:
        yield name, UNREADABLE if value.dtype.names else value


def _from_cells(cells: list[Any], shape: tuple[int, ...]) -> np.ndarray:
    """A cell array, if it holds one string or one number in each cell."""
    if all(isinstance(c, np.ndarray) and c.size <= 1 and c.dtype.kind in "Ubiuf" for c in cells):
        is_text = any(cell.dtype.kind == "U" for cell in cells)
        values = [cell.item() if cell.size else "" if is_text else np.nan for cell in cells]
        return np.array(values).reshape(shape)
    return UNREADABLE


def _read_hdf5(path: Path) -> Named:
    import h5py

    def members(group: Any, prefix: str) -> Named:
        for name in group:
            # Other kinds of link could lead to other files.
            if name[0] != "#" and isinstance(group.get(name, getlink=True), h5py.HardLink):
                item = group[name]
                if isinstance(item, h5py.Group) and "MATLAB_sparse" not in item.attrs:
                    yield from members(item, f"{prefix}{name}.")
                else:
                    yield prefix + name, item

    with reporting_damage(KIND):
        items = dict(members(h5py.File(path, "r"), ""))
        shapes = {name: getattr(item, "shape", None) or () for name, item in items.items()}
    for name, shape in shapes.items():
        check_shape(f"The variable {quoted(name)}", *shape[::-1])
    with reporting_damage(KIND):
        yield from ((name, _hdf5_value(item)) for name, item in items.items())


def _hdf5_value(item: Any) -> Any:
    kind = item.attrs.get("MATLAB_class", b"")
    if "MATLAB_sparse" in item.attrs:
        from scipy.sparse import csc_array

        shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
        if "data" not in item:
            return csc_array(shape)
        return csc_array(tuple(_stored(item[part]) for part in ("data", "ir", "jc")), shape=shape)
    if "MATLAB_empty" in item.attrs:
        return np.empty(0)
    if "MATLAB_object_decode" in item.attrs:
        return UNREADABLE
    # MATLAB stores columns first, so HDF5 shows every array transposed.
    array = _stored(item).T
    if kind in (b"char", "char"):
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in array])
    if kind in (b"cell", "cell"):
        return _from_cells([_hdf5_value(item.file[cell]) for cell in array.flat], array.shape)
    return array if array.dtype.kind in "biuf" else UNREADABLE


def _stored(dataset: Any) -> np.ndarray:
    if dataset.external or dataset.is_virtual:
        raise ValueError("it refers to other files")
    check_shape("An array", *dataset.shape)
    return np.asarray(dataset)


if __name__ == "__main__":
    try:
        convert(Path(sys.argv[1]), Path(sys.argv[2]))
    except (ValueError, OSError, MemoryError) as error:
        sys.stdout.buffer.write((str(error) or "It claims more than fits in memory.").encode())
        sys.exit(OUT_OF_MEMORY if isinstance(error, MemoryError) else REFUSED)
