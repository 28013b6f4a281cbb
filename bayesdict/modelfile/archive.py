"""A model file on disk: a zip file of JSON and arrays."""

import json
import math
import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from bayesdict.core.checks import check_memory
from bayesdict.core.files import atomic_write
from bayesdict.modelfile.values import decode, encode

MARK, INDEX = "bayesdict model", "model.json"
# JSON takes several times its own size once it is parsed.
JSON_GROWTH = 10
# Up to this many numbers, a member of its own costs an array more than its numbers do.
LARGEST_PIECE = 8192


class Refused(ValueError):
    """The file is sound, but not one that this release reads."""


class Members:
    """The arrays to be written. A small one becomes a piece of one long array of its type."""

    def __init__(self) -> None:
        self.parts: list[list[np.ndarray]] = []  #: Of each member.
        self.pools: dict[np.dtype, tuple[int, int]] = {}  #: A long array's number and length.
        self.stored: dict[int, dict[str, Any]] = {}

    def store(self, array: np.ndarray) -> dict[str, Any]:
        """The array's JSON. By identity, the data which several chains share is written once."""
        if id(array) not in self.stored:
            is_small = array.size <= LARGEST_PIECE and array.flags.c_contiguous
            self.stored[id(array)] = self._piece(array) if is_small else self._whole(array)
        return self.stored[id(array)]

    def _whole(self, array: np.ndarray) -> dict[str, Any]:
        self.parts.append([array])
        return {"array": len(self.parts) - 1, "dtype": array.dtype.name, "shape": array.shape}

    def _piece(self, array: np.ndarray) -> dict[str, Any]:
        number, start = self.pools.get(array.dtype, (len(self.parts), 0))
        if number == len(self.parts):
            self.parts.append([])
        self.parts[number].append(array)
        self.pools[array.dtype] = number, start + array.size
        return {"piece": (number, start, *array.shape)}

    def __iter__(self) -> Iterator[np.ndarray]:
        pooled = {number for number, _ in self.pools.values()}
        for number, parts in enumerate(self.parts):
            yield np.concatenate(parts, axis=None) if number in pooled else parts[0]


def write_archive(path: Path, format_number: int, tree: Any) -> None:
    """Write the tree, so that the file appears whole or not at all."""
    members = Members()
    index = {"content": MARK, "format": format_number, "written_by": _release()}
    text = json.dumps(index | {"model": encode(tree, members.store)}, allow_nan=False)
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_entry(INDEX, compress=True), text, compresslevel=1)
        for number, array in enumerate(members):
            # Noise does not compress, and trying would slow each checkpoint down.
            sparse = 2 * int(np.count_nonzero(array)) < array.size
            with archive.open(_entry(f"{number}.npy", sparse), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


@cache
def _release() -> str:
    return version("bayesdict")


def _entry(name: str, compress: bool) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # With no date, so that one model gives one file.
    entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    entry.external_attr = 0o644 << 16
    return entry


def read_archive(file: BinaryIO, path: Any, newest_format: int) -> tuple[int, Any]:
    """The file's format and its tree."""
    if file.read(2) != b"PK":
        raise Refused(f"{path} is not a bayesdict model file.")
    with zipfile.ZipFile(file) as archive:
        sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
        needed = sum(sizes.values()) + JSON_GROWTH * sizes.get(INDEX, 0)
        check_memory(needed, f"Loading {path}", "Load it on a larger machine.")
        index = json.loads(archive.read(INDEX)) if INDEX in sizes else None
        if not isinstance(index, dict) or index.get("content") != MARK:
            raise Refused(f"{path} is not a bayesdict model file.")
        if index["format"] not in range(1, newest_format + 1):
            raise Refused(
                f"{path} has format {index['format']}, from bayesdict {index.get('written_by')}; "
                f"this release reads formats up to {newest_format}. Install a newer bayesdict."
            )
        return index["format"], decode(index["model"], fetcher(partial(_read_array, archive)))


def fetcher(read: Callable[[int], np.ndarray]) -> Callable[..., np.ndarray]:
    """What gives a member by its number, or a piece of one by its start and shape too."""

    @cache
    def fetch(number: int, start: int | None = None, *shape: int) -> np.ndarray:
        if start is None:
            return read(number)
        pool, size = fetch(number), math.prod(shape)
        if pool.ndim != 1 or min(start, 0, *shape) < 0 or start + size > len(pool):
            raise ValueError(f"array {number} has no piece of the shape {shape} from {start}")
        return pool[start : start + size].reshape(shape)

    return fetch


def _read_array(archive: zipfile.ZipFile, number: int) -> np.ndarray:
    entry = archive.getinfo(f"{number}.npy")
    with archive.open(entry) as member:
        is_first = npy.read_magic(member) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, _, dtype = read_header(member)
        if member.tell() + math.prod(shape) * dtype.itemsize != entry.file_size:
            raise ValueError(f"array {number} does not have the size that it declares")
        member.seek(0)
        array = npy.read_array(member, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)
