"""Telling a file's format from its content."""

import re
import zipfile
from pathlib import Path

from bayesdict.io.arff import is_arff, read_arff
from bayesdict.io.decoding import decode
from bayesdict.io.delimited import split_text
from bayesdict.io.layout import tabulate
from bayesdict.io.libsvm import is_libsvm, read_libsvm
from bayesdict.io.limits import check_text_size
from bayesdict.io.matlab import read_matlab
from bayesdict.io.messages import reporting_damage
from bayesdict.io.npz import read_npy, read_npz
from bayesdict.io.request import Request
from bayesdict.io.table import Table
from bayesdict.io.xlsx import read_xlsx

UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": "an old .xls or a password-protected workbook. Save it as .xlsx or CSV",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!": "compressed. Unpack it first",
    rb"\x80[\x02-\x05]": "a pickle, which could run code. Save the arrays with numpy.savez",
    rb"PAR1\x15|ARROW1": "a Parquet or Arrow file. Save it as CSV",
    rb"\x89HDF": "an HDF5 file that MATLAB did not write. Save the arrays with numpy.savez",
    rb"%PDF-|\x89PNG|\xff\xd8\xff": "a document or a picture, not a table",
    rb"(?i)\s*<(!doctype|html|\?xml|table)": "a web page or XML. Save the table as CSV",
    rb'\s*(\{\s*"|\[\s*[\[{])': "JSON. Save the table as CSV",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the real file with git lfs pull",
}


def read_table(path: Path, request: Request) -> Table:
    """The table in a file of any format."""
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is a folder, a pipe or a device, and not a file.")
    with path.open("rb") as file:
        start = file.read(128)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _read_archive(path, request)
    if start.startswith(b"\x93NUMPY"):
        return read_npy(path, request)
    # Version 4 has no signature.
    is_old_matlab = path.suffix.lower() == ".mat" and b"\0\0" in start[:4]
    if is_old_matlab or start.startswith((b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT")):
        return read_matlab(path, request)
    for signature, description in UNSUPPORTED.items():
        if re.match(signature, start):
            raise ValueError(f"It is {description}.")

    check_text_size(path.stat().st_size)
    text, notes = decode(path.read_bytes(), request.encoding)
    if is_arff(text):
        table = read_arff(text, request)
    elif request.separator is None and is_libsvm(text):
        table = read_libsvm(text, request)
    else:
        rows = split_text(text, request.separator)
        del text  # The cells now hold it all.
        table = tabulate(rows, request)
    table.notes += notes
    return table


def _read_archive(path: Path, request: Request) -> Table:
    with reporting_damage("an xlsx or npz file"), zipfile.ZipFile(path) as archive:
        members = archive.namelist()
    if "xl/workbook.xml" in members:
        return read_xlsx(path, request)
    if any(member.endswith(".npy") for member in members):
        return read_npz(path, request)
    raise ValueError("It is a zip archive, but not xlsx or npz. Unpack it, or save it as CSV.")
