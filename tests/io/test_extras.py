"""Without the ``formats`` extra, only the files that need it are refused, with the remedy."""

import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from scipy.io import savemat

from bayesdict import read_dataset
from bayesdict.image.files import Picture, check_outputs, read_picture, write_picture
from tests.io.samples import mat73

REMEDY = r'pip install "\.\[formats\]"'
DEEP = np.arange(8 * 8 * 3, dtype=np.uint16).reshape(8, 8, 3)


def test_matlab_7_3_needs_h5py_and_older_versions_do_not(tmp_path, monkeypatch):
    (tmp_path / "new.mat").write_bytes(mat73(lambda root: root.create_dataset("X", data=np.eye(3))))
    savemat(tmp_path / "old.mat", {"X": np.eye(4, 3), "y": [0, 1, 0, 1]})
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match=f"needs h5py.*{REMEDY}"):
        read_dataset(tmp_path / "new.mat")
    assert read_dataset(tmp_path / "old.mat").X.shape == (4, 3)


def test_only_deep_png_and_compressed_tiff_need_imagecodecs(tmp_path, monkeypatch):
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(DEEP))
    tifffile.imwrite(tmp_path / "lzw.tif", DEEP, compression="lzw")
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    for name in "deep.png", "lzw.tif":
        with pytest.raises(ImportError, match=f"needs imagecodecs.*{REMEDY}"):
            read_picture(tmp_path / name)
    with pytest.raises(ImportError, match=REMEDY):
        check_outputs(Picture(DEEP), tmp_path / "out.png", None)
    for name, pixels in ("plain.tif", DEEP), ("plain.png", DEEP.astype(np.uint8)):
        write_picture(tmp_path / name, Picture(pixels))
        np.testing.assert_array_equal(read_picture(tmp_path / name).pixels, pixels)
