"""The largest files and shapes that are read. Each is checked before anything is allocated."""

import math
import zipfile

from bayesdict.core.checks import check_memory
from bayesdict.io.messages import LimitError

MAX_TEXT_BYTES = 2 * 2**30
MAX_VALUES = 10**9
MAX_FEATURES = 10**6
MAX_CATEGORIES = 1000
# The XML of a real sheet packs about tenfold, and of a constant one about fiftyfold.
MAX_WORKBOOK_PACKING = 200


def check_text_size(n_bytes: int) -> None:
    """Refuse more text than we would parse."""
    remedy = "Save the numbers as .npz, or split the file."
    if n_bytes > MAX_TEXT_BYTES:
        raise LimitError(
            f"It holds at least {n_bytes / 2**30:,.1f} GiB of text, and the limit is "
            f"{MAX_TEXT_BYTES / 2**30:g} GiB. {remedy}"
        )
    check_memory(12 * n_bytes, "Reading this much text", remedy)


def check_shape(what: str, *shape: int, bytes_each: int = 24) -> None:
    """Refuse an array of this shape. By default there must be room for three copies."""
    n_values = math.prod(max(length, 1) for length in shape)
    what = f"{what} of {' × '.join(f'{length:,}' for length in shape)} values"
    if n_values > MAX_VALUES:
        raise LimitError(f"{what} is past the limit of {MAX_VALUES:,}.")
    if n_values * bytes_each > 2**24:
        check_memory(n_values * bytes_each, what, "Use fewer samples or features.")


def check_cells(n_cells: int) -> None:
    """Refuse more cells of text than can be held."""
    check_shape("A table", n_cells, bytes_each=64)


def check_table(n_samples: int, n_features: int) -> None:
    """Refuse a table that is too wide or too large."""
    if n_features > MAX_FEATURES:
        raise LimitError(f"It has {n_features:,} features, past the limit of {MAX_FEATURES:,}.")
    check_shape("A table", n_samples, n_features)


def check_workbook(archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that unpacks to too much. zipfile never yields more than is declared."""
    unpacked = sum(member.file_size for member in archive.infolist())
    packed = sum(member.compress_size for member in archive.infolist())
    if unpacked > max(2**24, MAX_WORKBOOK_PACKING * packed):
        raise LimitError(
            f"It unpacks from {packed:,} to {unpacked:,} bytes, past the limit of "
            f"{MAX_WORKBOOK_PACKING}-fold. If it is a real workbook, save it as CSV."
        )
    check_text_size(unpacked)
