"""Fingerprints of data and settings.

Saved models hold them, so they must not change with the version of any library, as a hash of a
pickle would.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from numbers import Real

import numpy as np

BLOCK = 2**16  # Numbers converted at a time, so that a large array is never copied whole.


def digest(value: object) -> str:
    """A hash that ignores how a number is stored: 1 and 1.0 are alike, and so are all NaNs."""
    sha = hashlib.sha256()
    if is_dataclass(value) and not isinstance(value, type):
        value = {name: each for name, each in asdict(value).items() if each is not None}
    if isinstance(value, Mapping):
        value = sorted(value.items(), key=lambda pair: str(pair[0]))
    if isinstance(value, list | tuple):
        sha.update(" ".join(map(digest, value)).encode())
    elif (isinstance(value, Real) or hasattr(value, "__array__")) and _is_numeric(value):
        array = np.asarray(value)
        sha.update(str(array.shape).encode())
        for first in range(0, array.size, BLOCK):
            block = array.flat[first : first + BLOCK].astype("<f8")
            sha.update(np.where(np.isnan(block), np.inf, block).tobytes())
    else:
        sha.update(str(value).encode(errors="replace"))
    return sha.hexdigest()


def _is_numeric(value: object) -> bool:
    return np.asarray(value).dtype.kind in "biuf"
