"""A report for each student, to hand back."""

import io
import re
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from bayesdict.cli.report import report

if TYPE_CHECKING:
    from bayesdict.verify import Result


def check_feedback_folder(folder: Path) -> None:
    """Make the folder before any marking. It must be empty, so that no file is overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise ValueError(f"{folder} is not empty; choose another folder for the feedback.")


def write_feedback(
    folder: Path, student: str, results: Sequence["Result"], marks: Sequence[int]
) -> None:
    """The marks, and then what the student would see on checking the work alone."""
    with redirect_stdout(io.StringIO()) as text:
        print(f"{student}: {sum(marks)} of {len(marks)}\n")
        report(results, as_json=False)
    name = re.sub(r'[\\/:*?"<>|]', "_", student).lstrip("._")
    while (path := folder / f"{name}.txt").exists():
        name += "_"
    path.write_text(text.getvalue(), encoding="utf-8", errors="replace")
