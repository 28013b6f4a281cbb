"""Text that gzip, bzip2 or xz has compressed."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bayesdict.io.limits import check_text_size
from bayesdict.io.messages import reporting_damage

OPENERS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def unpack(path: Path, opener: Callable[[Path], Any]) -> bytes:
    """The file's content. No header gives its true size, so that is counted before any is kept."""
    with reporting_damage("a compressed file"), opener(path) as file:
        while file.read(2**22):
            check_text_size(file.tell())
        file.seek(0)
        return file.read()
