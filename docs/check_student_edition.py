"""Fail if any file of the student edition holds a solution, a key or the exam, or links to one.

Usage: python docs/check_student_edition.py docs/_build/html docs/_build/student
"""

import html
import re
import sys
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).parents[1]
LINK = re.compile(r"course/(?:solutions|exam)|(?:solutions|exam)\.html|#solution-\d|_solution\.py")
TEXT = ".html", ".txt", ".py", ".ipynb", ".js"
ARCHIVES = ".zip", ".whl"


def is_secret(path: Path) -> bool:
    """Whether this source file is a solution, a key or the exam."""
    return "solution" in path.name or path.parent.name == "keys" or path.name == "exam.rst"


def telltales() -> set[str]:
    """The long lines that only a secret file has."""
    patterns = "docs/**/*.rst", "docs/**/*.py", "tutorials/*.py", "bayesdict/**/*.p[xy]*"
    paths = {path for each in (*patterns, "tests/**/*.py") for path in ROOT.glob(each)}
    paths = {path for path in paths if not {"_build", "__pycache__"} & {*path.parts}}
    secrets = set(filter(is_secret, paths))
    public = _joined(paths - secrets)
    lines = {line.strip().removeprefix(">>> ") for line in _joined(secrets).splitlines()}
    return {line for line in lines if len(line) > 40 and line not in public and line.strip("~-=")}


def _joined(paths: Iterable[Path]) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def _texts(path: Path | zipfile.Path) -> Iterator[tuple[Path | zipfile.Path, str]]:
    """A file's text, or that of each file in an archive."""
    if path.suffix in ARCHIVES:
        for name in zipfile.ZipFile(path).namelist():
            yield from _texts(zipfile.Path(path, name))
    elif path.suffix in TEXT:
        yield path, path.read_text(encoding="utf-8")


def leaks(paths: Iterable[Path], lines: set[str]) -> list[str]:
    """Each of these files that gives a secret away, and how."""
    found = []
    for path, text in chain.from_iterable(_texts(p) for p in paths if "_static" not in p.parts):
        found += [f"{path}: {link}" for link in {*LINK.findall(f"{path.name} {text}")}]
        if path.suffix == ".html":
            text = html.unescape(re.sub("<[^>]*>", "", text))
        found += [f"{path}: {line}" for line in lines if line in text]
    return found


def main(full: Path, student: Path) -> list[str]:
    """Every fault. The full edition shows that the search can find what it looks for."""
    lines = telltales()
    faults = leaks(student.rglob("*"), lines)
    if not (student / "course" / "exercises.html").exists():
        faults.append(f"{student} has no exercises")
    for name in "course/solutions.html", "course/exam.html":
        if not any(each.endswith(tuple(lines)) for each in leaks([full / name], lines)):
            faults.append(f"the search finds no solution even in {full / name}")
    if not leaks([full / "searchindex.js"], set()):
        faults.append("the search finds no solution even in the full edition's index")
    return faults


if __name__ == "__main__":
    sys.exit("\n".join(main(*map(Path, sys.argv[1:]))) or None)
