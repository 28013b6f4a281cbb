"""The code in a .py file or a notebook, as text."""

import json
import re
from importlib.util import decode_source
from pathlib import Path

from charset_normalizer import from_bytes

WINDOWS_ENCODINGS = ["utf_16", "cp1252"]
EXPORTED = re.compile(r"^(get_ipython\(\)\.|[!%][a-z])", re.MULTILINE)
# Colab exports a cell that starts with a magic as a comment, though the student's answer is in it.
COMMENTED_OUT = re.compile(
    r"(?<=# Commented out IPython magic to ensure Python compatibility\.\n)"
    r"# %%(?:time|capture|prun|writefile)\b.*\n((?:#.*\n?)*)"
)


def is_notebook(path: Path) -> bool:
    """Whether its name says so."""
    return path.suffix.lower() == ".ipynb"


def needs_ipython(path: Path) -> bool:
    """Whether it is a notebook, or a script that was exported from one and has kept its magics."""
    return is_notebook(path) or bool(EXPORTED.search(_text_of(path)))


def source_of(path: Path) -> str:
    """All its code."""
    return "\n".join(cells_of(path))


def cells_of(path: Path) -> list[str]:
    """A notebook's cells, where any but a code cell is empty. A script is one cell."""
    if not is_notebook(path):
        return [COMMENTED_OUT.sub(_uncommented, _text_of(path))]
    try:
        cells = json.loads(_text_of(path))["cells"]
        code = ["".join(cell["source"]) if cell["cell_type"] == "code" else "" for cell in cells]
    except (KeyError, TypeError, json.JSONDecodeError) as error:
        raise ValueError(f"it is no Jupyter notebook of format 4 ({error})") from None
    return [each.replace("\r\n", "\n") for each in code]


def _uncommented(cell: re.Match[str]) -> str:
    return "\n" + re.sub(r"^# ?", "", cell[1], flags=re.MULTILINE)


def _text_of(path: Path) -> str:
    data = path.read_bytes()
    try:
        text = decode_source(data)
    except (SyntaxError, UnicodeError):
        text = str(from_bytes(data, cp_isolation=WINDOWS_ENCODINGS, threshold=1).best() or "\0")
    if "\0" in text:
        raise ValueError("it is not text; save it as UTF-8")
    return text.replace("\r\n", "\n")
