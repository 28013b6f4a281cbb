"""Small files that claim vast contents are refused before anything is allocated."""

import struct
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest
import scipy.sparse

from bayesdict.io import limits
from tests.io.samples import CSV, X, mat, mat73, saved


def vast_npy(file):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(file, header)


def zipped(name, content):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, content)

    return saved(write)


def reshaped(content, old, new):
    return content.replace(struct.pack("<4i", 5, 8, *old), struct.pack("<4i", 5, 8, *new))


CLAIMS = {
    "libsvm index": lambda: "1 1:1\n2 1000000000000:1\n",
    "libsvm area": lambda: "1 999999:1\n" * 2000,
    "arff area": lambda: "@attribute a real\n" * 20_000 + "@data\n" + "{}\n" * 60_000,
    "npy": lambda: saved(vast_npy),
    "npz": lambda: zipped("X.npy", saved(vast_npy)),
    "xlsx": lambda: zipped("xl/workbook.xml", bytes(2**25)),
    "matlab": lambda: reshaped(mat(X=X), X.shape, (10**6, 10**6)),
    "matlab sparse": lambda: mat(X=scipy.sparse.csc_array((10**9, 100))),
    "matlab 7.3": lambda: mat73(lambda root: root.create_dataset("X", (10**6, 10**6), "f8")),
}


@pytest.mark.parametrize("claim", CLAIMS)
def test_a_vast_claim_is_refused(read, claim):
    content = CLAIMS[claim]()
    read("1 1:1\n")  # so that imports are not counted
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"the limit of|claims the shape"):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory is for Linux.")
def test_a_vast_cell_array_inside_a_struct_is_refused(read):
    content = mat(s={"cells": np.full((7, 1), "a", object)})
    with pytest.raises(MemoryError):
        read(reshaped(content, (7, 1), (2 * 10**8, 1)))


def test_too_much_text_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", len(CSV) - 1)
    with pytest.raises(ValueError, match="GiB of text, and the limit is"):
        read(CSV)
