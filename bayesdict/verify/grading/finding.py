"""From the files and folders that a lecturer names to the submissions in them. Nothing is run."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bayesdict.verify.catalogue import MODEL_OF
from bayesdict.verify.grading.sources import source_of

SWEEP = "sweep"
NAMES = [*MODEL_OF, SWEEP]
DEFINITION = re.compile(r"^[ \t]*def +(\w+)|^(\w+) *=", re.MULTILINE)
IMPORT = re.compile(r"^[ \t]*(?:from +\.*(\w+)|import +([\w, ]+)|%run +(\w+))", re.MULTILINE)


class Submission(NamedTuple):
    """One person's work."""

    path: str  #: As it was given.
    files: list[Path]  #: Those to run, in order.
    defined: set[str]  #: The documented functions that they appear to define.
    student: str = ""  #: Who handed it in, if an export says so.

    @property
    def name(self) -> str:
        """Its student, or else the last part of its path."""
        return self.student or Path(os.path.abspath(self.path)).name


class _Code(NamedTuple):
    """What can be told of a file by reading it."""

    path: Path
    defined: set[str]
    imported: set[Path]
    n_blanks: int  #: How much of a starter is left in it.


def find_submissions(paths: Sequence[str], names: Collection[str] = NAMES) -> list[Submission]:
    """Each path is one submission, but for a folder that is a whole class."""
    paths = list(dict.fromkeys(paths))
    found: list[Submission] = []
    for path in paths:
        if os.path.isdir(path):
            found += _in_folder(path, names, is_class=len(paths) == 1 and not _is_one_file(path))
        else:
            found.append(submission_at(path, names))
    if not found:
        raise ValueError(f"{paths[0]} holds no .py or .ipynb file.")
    return found


def submission_at(path: str, names: Collection[str] = NAMES) -> Submission:
    """A file, or a folder with one person's files."""
    if os.path.isdir(path):
        return _pooled(path, _code_under(Path(path), names))
    Path(path).open("rb").close()  # A path that cannot be read is the caller's error.
    return _pooled(path, [_read(Path(path), names)])


def _in_folder(folder: str, names: Collection[str], is_class: bool) -> Iterator[Submission]:
    code = _code_under(Path(folder), names)
    imported = {path for each in code for path in each.imported}
    versions = Counter(name for each in code if each.path not in imported for name in each.defined)
    # Two versions of one function are not one submission, and neither may hide the other.
    if not is_class and max(versions.values(), default=0) < 2:
        yield _pooled(folder, code)
        return
    files = {each.path: each for each in code}
    for entry in _entries(Path(folder)):
        path = os.path.join(folder, entry.name)
        if entry.is_dir():
            yield from _in_folder(path, names, is_class=False)
        elif entry not in files:
            warnings.warn(f"{path} is not graded: it is no .py or .ipynb file.", stacklevel=2)
        elif files[entry].defined or entry not in imported:
            yield _pooled(path, [files[entry]])


def _pooled(path: str, code: list[_Code]) -> Submission:
    """Of two functions with one name the later is graded, so helpers and starters come first."""
    imported = {path for each in code for path in each.imported}
    mains = [each for each in code if each.path not in imported]
    chosen = [each for each in code if each.defined] or mains or code
    chosen.sort(key=lambda each: (each in mains, -each.n_blanks))
    defined = {name for each in chosen for name in each.defined}
    return Submission(path, [each.path for each in chosen], defined)


def _entries(folder: Path) -> list[Path]:
    """What a person put there, without what editors, archivers and installers leave."""
    return sorted(
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith(".")
        and entry.name not in ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")
        and not os.path.exists(entry / "pyvenv.cfg")
        and not (entry.is_symlink() and folder.resolve().is_relative_to(entry.resolve()))
    )


def _is_one_file(folder: str) -> bool:
    """Whether it holds no folder, and only one file of code beside that file's helpers."""
    code = _code_under(Path(folder))
    mains = {each.path for each in code} - {path for each in code for path in each.imported}
    return len(mains) == 1 and not any(map(Path.is_dir, _entries(Path(folder))))


def _code_under(folder: Path, names: Collection[str] = ()) -> list[_Code]:
    found = []
    for entry in _entries(folder):
        if entry.is_dir():
            found += _code_under(entry, names)
        elif entry.suffix.lower() in (".py", ".ipynb"):
            found.append(_read(entry, names))
    return found


def _read(path: Path, names: Collection[str]) -> _Code:
    try:
        source = source_of(path)
    except (OSError, ValueError):
        source = ""  # Loading it will say why.
    modules = re.findall(r"\w+", " ".join(map(" ".join, IMPORT.findall(source))))
    imported = {path.with_name(f"{module}.py") for module in modules} - {path}
    return _Code(path, defined_in(source) & {*names}, imported, source.count("NotImplementedError"))


def defined_in(source: str) -> set[str]:
    """The names that this code appears to define, even if it does not parse."""
    return {"".join(groups) for groups in DEFINITION.findall(source)}
