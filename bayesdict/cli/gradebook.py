"""A class's marks, as a CSV file that a spreadsheet opens rightly."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bayesdict.cli.options import refuse_to_overwrite
from bayesdict.cli.spreadsheet import Row, write_csv

if TYPE_CHECKING:
    from bayesdict.verify import Result
    from bayesdict.verify.grading.finding import Submission


def check_destination(path: Path, submissions: Sequence["Submission"]) -> None:
    """Refuse, before any marking, a path that cannot be written or that is a student's file."""
    from bayesdict.core.files import check_writable

    refuse_to_overwrite(path, *(file for each in submissions for file in each.files))
    if path.resolve().suffix.lower() != ".csv":
        raise ValueError(f"The gradebook's name must end in .csv; got {path}.")
    for each in submissions if path.exists() else ():
        if Path(each.path).resolve() in path.resolve().parents:
            raise ValueError(f"The gradebook would overwrite a file of the submission {each.path}.")
    check_writable(path)


def marks_of(results: Sequence["Result"], required: Sequence[str]) -> list[int]:
    """For each required function, 1 if it passed and otherwise 0."""
    passed = {result.name for result in results if result.status == "pass"}
    return [int(name in passed) for name in required]


def score_of(marks: Sequence[int]) -> float:
    """The share of the required functions that pass."""
    return sum(marks) / max(len(marks), 1)


def write_gradebook(path: Path, required: Sequence[str], marks: dict[str, list[int]]) -> None:
    """Write a row for each submission."""
    rows: list[Row] = [[name, round(score_of(row), 10), *row] for name, row in marks.items()]
    write_csv(path, [["submission", "score", *required], *rows])
