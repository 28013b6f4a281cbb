"""From bytes to clean text."""

import re
import unicodedata
from collections.abc import Iterator

from charset_normalizer import from_bytes

ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
# Beside prose, a table is all mess. At 4, even a NUL in every second byte would pass.
MOST_MESS = 3
INVISIBLE = dict.fromkeys("\x00\x1a\u200b\ufeff", "") | dict.fromkeys("\u00a0\u2009\u202f", " ")
INVISIBLE |= {"\r\n": "\n", "\r": "\n"}


def decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    if encoding is None:
        matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=MOST_MESS)
        # Nothing is valid UTF-8 by chance, though its "€" may score worse than "â‚¬".
        encoding = min((m.encoding for m in matches), key=lambda e: e != "utf_8", default="utf_8")
    name = encoding.upper().replace("_", "-").replace("CP125", "Windows-125")
    try:
        return tidy(data.decode(encoding)), name
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not a known text encoding.") from None
    except UnicodeError as error:
        raise ValueError(
            f"It is neither text nor a known format, or else it is not in {name} ({error}). "
            "If it is text, name its encoding with --encoding, such as cp1251, gbk or shift_jis."
        ) from None


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    for old, new in INVISIBLE.items():
        if old[0] in text:  # Far quicker than a search for two characters.
            text = text.replace(old, new)
    return unicodedata.normalize("NFC", text)


def lines_of(text: str) -> Iterator[str]:
    """The lines with their ends, one at a time."""
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def statements(text: str, comment: str) -> Iterator[tuple[int, str]]:
    """The lines that hold more than what ``comment`` matches, without it, and their numbers."""
    bare = (re.sub(comment, "", line).strip() for line in lines_of(text))
    return ((number, line) for number, line in enumerate(bare, 1) if line)
