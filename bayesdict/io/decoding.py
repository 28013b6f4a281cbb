"""From bytes to clean text."""

import codecs
import re
import unicodedata
from collections.abc import Iterator

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# Western words have an accent here and there; other scripts come out as runs of them.
NOT_WESTERN = re.compile(r"[^\x00-\x7f]{4}|[À-ÿ]{3}|[ƒ‚†‡ˆ]")
CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
INVISIBLE = "\x00\x1a\u200b\ufeff"
ODD_SPACES = "\u00a0\u2009\u202f"


def decode(data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text, with plain line ends and spaces, and a note if the encoding was a guess."""
    encoding = encoding or _evident_encoding(data)
    if encoding is None:
        _refuse_binary(data[:4096].decode("latin-1"))
    notes = []
    try:
        text = data.decode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not a known text encoding.") from None
    except UnicodeDecodeError as error:
        text = data.decode("cp1252", "replace")
        partly_utf8 = not data.decode("utf-8", "ignore").isascii()
        if encoding or partly_utf8 or "\ufffd" in text or NOT_WESTERN.search(text):
            line = data.count(b"\n", 0, error.start) + 1
            raise ValueError(
                f"Line {line} is not {encoding or 'UTF-8 or Windows-1252'} text. Name the "
                "encoding with --encoding, such as cp1251, gbk, shift_jis or cp1252."
            ) from None
        notes.append("read as Windows-1252 (--encoding)")
    _refuse_binary(text[:4096])
    return tidy(text), notes


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    for character in INVISIBLE:
        text = text.replace(character, "")
    for character in ODD_SPACES:
        text = text.replace(character, " ")
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def lines_of(text: str) -> Iterator[str]:
    """The lines with their ends, one at a time."""
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    # In UTF-16 every digit and separator has a zero byte, always on the same side.
    even, odd = data[:4096:2].count(0), data[1:4096:2].count(0)
    if max(even, odd) > len(data[:4096]) / 5 + 5 * min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _refuse_binary(start: str) -> None:
    if len(CONTROL.findall(start)) > 2 + len(start) / 20:
        raise ValueError("It is neither text nor an xlsx, npz, npy or MATLAB file.")
