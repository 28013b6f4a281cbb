"""Saving and loading fitted models: a zip file of JSON and arrays, with no pickle."""

import copy
import json
import math
import zipfile
from functools import cache
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from bayesdict.core.checks import check_memory
from bayesdict.core.files import atomic_write
from bayesdict.core.records import ESTIMATORS, decode, encode, name_of

FORMAT, MARK, INDEX = 1, "bayesdict model", "model.json"
# JSON takes several times its own size once it is parsed.
JSON_GROWTH = 10


def save(model: Any, path: str | PathLike, *, resumable: bool = True) -> None:
    """Write one of our estimators to a file, which :doc:`/saving` describes.

    The file appears whole or not at all. It holds a sampler's chains and training rows, so that a
    warm start can go on from it. With ``resumable=False`` it leaves them out: it is much smaller,
    and predicts the same. A JBDC model's atoms and codes still reproduce the rows closely.
    """
    if name_of(model) not in ESTIMATORS:
        raise ValueError(
            f"save takes one of bayesdict's own estimators; got {type(model).__name__}. Use "
            "pickle for a pipeline or a subclass."
        )
    if not resumable and hasattr(model, "_chains"):
        model = copy.copy(model)
        model._chains = []
    arrays: dict[int, tuple[int, np.ndarray]] = {}

    def store(array: np.ndarray) -> int:
        # By identity, so that the data which several chains share is written once.
        return arrays.setdefault(id(array), (len(arrays), array))[0]

    index = {"content": MARK, "format": FORMAT, "written_by": version("bayesdict")}
    text = json.dumps(index | {"model": encode(model, store)}, allow_nan=False)
    with atomic_write(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_entry(INDEX, compress=True), text)
        for number, array in arrays.values():
            # Noise does not compress, and trying would slow each checkpoint down.
            sparse = 2 * int(np.count_nonzero(array)) < array.size
            with archive.open(_entry(f"{number}.npy", sparse), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def _entry(name: str, compress: bool) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # With no date, so that one model gives one file.
    entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    entry.external_attr = 0o644 << 16
    return entry


def load(path: str | PathLike) -> Any:
    """Read an estimator that :func:`save` wrote, in this release or an earlier one.

    Loading runs no code from the file. A damaged, foreign or newer file raises ValueError.
    """
    with Path(path).open("rb") as file:
        if file.read(2) != b"PK":
            raise ValueError(f"{path} is not a bayesdict model file.")
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, path)
        except (_Refused, MemoryError):
            raise
        except Exception as error:  # A damaged zip, array or record can raise almost any kind.
            raise ValueError(f"{path} is cut short or damaged: {error}.") from None


class _Refused(ValueError):
    """The file is sound, but not one that this release reads."""


def _read(archive: zipfile.ZipFile, path: Any) -> Any:
    sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    needed = sum(sizes.values()) + JSON_GROWTH * sizes.get(INDEX, 0)
    check_memory(needed, f"Loading {path}", "Load it on a larger machine.")
    index = json.loads(archive.read(INDEX)) if INDEX in sizes else None
    if not isinstance(index, dict) or index.get("content") != MARK:
        raise _Refused(f"{path} is not a bayesdict model file.")
    if index["format"] not in range(1, FORMAT + 1):
        raise _Refused(
            f"{path} has format {index['format']}, from bayesdict {index.get('written_by')}; this "
            f"release reads formats up to {FORMAT}. Install a newer bayesdict."
        )

    @cache
    def fetch(number: int) -> np.ndarray:
        with archive.open(f"{number}.npy") as member:
            first = npy.read_magic(member) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(
                member
            )
            if member.tell() + math.prod(shape) * dtype.itemsize != sizes[member.name]:
                raise ValueError(f"array {number} does not have the size that it declares")
            member.seek(0)
            array = npy.read_array(member, allow_pickle=False)
        return array.astype(dtype.newbyteorder("="), copy=False)

    model = decode(index["model"], fetch)
    if name_of(model) not in ESTIMATORS:
        raise ValueError("it holds no estimator")
    model.get_params()  # Raises if a parameter is missing.
    return model
