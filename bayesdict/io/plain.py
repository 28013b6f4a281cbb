"""Splitting plain text all at once. The csv module gives the same rows, at many times the cost."""

import csv
import re

import numpy as np

from bayesdict.core.arrays import Integers
from bayesdict.io.limits import check_cells
from bayesdict.io.rows import Rows

NEWLINE, QUOTE = ord("\n"), ord('"')
ODD_SPACES = "\v\f\x1c\x1d\x1e\x1f"
MOST_PADDING = 64


def split_plain(text: str, separator: str) -> Rows | None:
    """The rows; or None, unless each separator ends a cell and each quote wraps one."""
    if separator not in ",;|\t" or _has_odd_spaces(text):
        return None
    content = bytearray(text.removesuffix("\n") + "\n", "utf-8")
    codes = np.frombuffer(content, np.uint8)
    is_end = (codes == ord(separator)) | (codes == NEWLINE)
    check_cells(int(np.count_nonzero(is_end)))
    ends = np.flatnonzero(is_end)
    lasts = np.flatnonzero(codes[ends] == NEWLINE)  # Each line's last cell.
    spans = np.array([np.r_[0, ends[:-1] + 1], ends])
    if (spans[1] - spans[0]).max() > csv.field_size_limit():
        return None
    # The csv module looks for a quote only behind spaces.
    if " " in text and not _trim(spans, codes, b" "):
        return None
    if '"' in text and not _unquote(spans, codes):
        return None
    has_padding = ('"' in text and " " in text) or (separator != "\t" and "\t" in text)
    if has_padding and not _trim(spans, codes, b" \t"):
        return None

    lengths = np.diff(lasts, prepend=-1)
    is_filled = np.logical_or.reduceat(spans[0] < spans[1], lasts - lengths + 1)
    if not is_filled.all():
        spans = spans.compress(np.repeat(is_filled, lengths), axis=1)
    lines = np.flatnonzero(is_filled) + 1
    # No cell holds the separator, so it must not be taken for a decimal comma.
    codes[ends] = NEWLINE
    return Rows(content, spans, lengths[is_filled], lines, "line", separator)


def _has_odd_spaces(text: str) -> bool:
    if text.isascii():
        return any(space in text for space in ODD_SPACES)
    return re.search(r"[^\S \t\n]", text) is not None


def _trim(spans: Integers, codes: np.ndarray, spaces: bytes) -> bool:
    """Narrow each span past these spaces, in place. False if there are too many."""
    is_space = np.isin(np.arange(256), list(spaces))
    for side, offset, step in (0, 0, 1), (1, -1, -1):
        padded = np.flatnonzero(is_space[codes[spans[side] + offset]])
        for _ in range(MOST_PADDING):
            padded = padded[spans[0, padded] < spans[1, padded]]
            spans[side, padded] += step
            padded = padded[is_space[codes[spans[side, padded] + offset]]]
        if len(padded):
            return False
    return True


def _unquote(spans: Integers, codes: np.ndarray) -> bool:
    """Narrow each span past a pair of quotes, in place. False if there are any other quotes."""
    begins, ends = spans
    is_quoted = (codes[begins] == QUOTE) & (codes[ends - 1] == QUOTE) & (ends - begins > 1)
    begins += is_quoted
    ends -= is_quoted
    return 2 * np.count_nonzero(is_quoted) == np.count_nonzero(codes == QUOTE)
