"""One small data set, and ways of saving it."""

import io
from types import SimpleNamespace

import h5py
import numpy as np
import openpyxl
import scipy.io
from numpy.testing import assert_array_equal

NAMES = ["height", "weight", "age"]
X = np.array(
    [
        [1.62, 1234.5, 31],
        [-1.8, 71, 45],
        [1.75, 80.25, 28],
        [1.5, 66.5, 52],
        [1.91, 90, 45],
        [1.7, 58.75, 39],
    ]
)
Y = ["a", "b", "a", "b", "b", "a"]
CODES = np.array([0, 1, 0, 1, 1, 0])
HEADER = "height,weight,age,class\n"
LINES = [f"{h:g},{w:g},{a:g},{label}\n" for (h, w, a), label in zip(X, Y, strict=True)]
BODY = "".join(LINES)
CSV = HEADER + BODY
CELLS = [[*NAMES, "class"], *([*row, label] for row, label in zip(X.tolist(), Y, strict=True))]


def assert_clean(data, names=NAMES, y=Y):
    assert_array_equal(data.X, X, strict=True)
    assert data.y.tolist() == list(y)
    assert data.feature_names == names


def csv_of(header=True, **columns):
    rows = [columns] * header + list(zip(*columns.values(), strict=True))
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def model(names=None, width=None):
    if names is None:
        return SimpleNamespace(n_features_in_=width)
    return SimpleNamespace(n_features_in_=len(names), feature_names_in_=np.array(names, object))


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def npz(**arrays):
    return saved(lambda file: np.savez(file, **arrays))


def mat(**variables):
    return saved(lambda file: scipy.io.savemat(file, variables))


def mat73(fill):
    def write(file):
        with h5py.File(file, "w", userblock_size=512) as root:
            fill(root)

    return b"MATLAB 7.3 MAT-file".ljust(512) + saved(write)[512:]


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book.save)
