"""Stata, SPSS, SAS, Parquet and compressed text."""

import bz2
import gzip
import io
import lzma
import sys
import tarfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from bayesdict.io import limits
from tests.io.samples import CSV, NAMES, X, Y, assert_clean, npz, saved

FRAME = pd.DataFrame(X, columns=NAMES).assign(label=Y)
WRITERS = {
    "old Stata": lambda frame, path: frame.to_stata(path, write_index=False),
    "Stata": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "SPSS": pyreadstat.write_sav,
    "packed SPSS": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "SAS": pyreadstat.write_xport,
    "Parquet": pd.DataFrame.to_parquet,
}


@pytest.fixture
def written(tmp_path):
    def write(kind, frame=FRAME, **options):
        WRITERS[kind](frame, str(tmp_path / "file"), **options)
        return (tmp_path / "file").read_bytes()

    return write


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_gives_the_plain_table(read, written, kind):
    assert_clean(read(written(kind)))
    values = [0, np.nan, -9, 0.1, 2, 3]
    data = read(written(kind, FRAME.assign(age=values, id=list("uvwxyz"))), missing=-9)
    assert_array_equal(data.X[:, 2], [0, np.nan, np.nan, 0.1, 2, 3])
    assert data.ids.tolist() == list("uvwxyz")


@pytest.mark.parametrize("kind", WRITERS)
def test_limits_and_damage(read, written, kind, monkeypatch):
    content = written(kind)
    with pytest.raises(ValueError, match="damaged"):
        read(content[:200])
    monkeypatch.setattr(limits, "MAX_VALUES", 20)
    with pytest.raises(ValueError, match="past the limit"):
        read(content)


@pytest.mark.parametrize(("kind", "package"), [("SAS", "pyreadstat"), ("Parquet", "pyarrow")])
def test_the_extra_is_named(read, written, kind, package, monkeypatch):
    content = written(kind)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=rf'needs {package}.*pip install "\.\[formats\]"'):
        read(content)


def test_value_labels_are_categories(read, written):
    coded = FRAME.assign(label=[1, 2, 1, 2, 2, 1], town=[1, 2, 2, 1, 1, np.nan])
    names = {"label": {1: "a", 2: "b"}, "town": {1: "Oslo", 2: "Rome"}}
    data = read(written("SPSS", coded, variable_value_labels=names))
    assert (data.y.tolist(), data.feature_names[3:]) == (Y, ["town=Oslo", "town=Rome"])
    assert_array_equal(data.X[:, 3], [1, 0, 0, 1, 1, np.nan])


def test_a_labelled_code_among_numbers_is_no_number(read, written):
    content = written("SPSS", variable_value_labels={"age": {52: "refused"}})
    with pytest.raises(ValueError, match=r"row 4, column 'age' holds 'refused'.*--missing"):
        read(content)
    assert_array_equal(read(content, missing="refused").X, np.where(X == 52, np.nan, X))


def test_an_index_and_short_floats_in_parquet(read, written):
    frame = FRAME.astype({"height": "float32", "age": "Int64"})
    data = read(written("Parquet", frame.set_axis([2**60 + i * i for i in range(6)])))
    assert_clean(data)
    assert data.ids[1] == str(2**60 + 1)


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_compressed_text(read, packer, monkeypatch):
    assert_clean(read(packer.compress(CSV.encode())))
    with pytest.raises(ValueError, match="damaged"):
        read(packer.compress(CSV.encode())[:-9])
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 10_000)
    with pytest.raises(ValueError, match="the limit is"):
        read(packer.compress(CSV.encode() * 100))


def test_only_text_is_read_from_a_compressed_file(read):
    def write_tar(file):
        with tarfile.open(fileobj=file, mode="w") as archive:
            archive.addfile(tarfile.TarInfo("data.csv"), io.BytesIO())

    for content in saved(write_tar), npz(X=X):
        with pytest.raises(ValueError, match="Unpack it first"):
            read(gzip.compress(content))
