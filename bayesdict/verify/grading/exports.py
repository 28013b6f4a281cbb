"""The zip of a class's work that Moodle or Canvas exports, as a folder for each student."""

import io
import re
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

MOST_FILES = 20_000
MOST_BYTES = 2**30
# Each splits a member's name into the student, and the file as the student named it.
LAYOUTS = (
    re.compile(r"(?:.*/)?([^/]+_\d+)_assignsubmission_[a-z]+_?/?(.*)"),  # Moodle.
    re.compile(r"([^/_]+(?:_(?:LATE|late))?_\d+)_\d+_(.+)"),  # Canvas.
    re.compile(r"([^/]+)/(.*)"),  # A folder for each student.
    re.compile(r"(([^/]+))"),  # A file for each.
)
# Canvas numbers a file that is handed in again, which would break an import of it.
AGAIN = re.compile(r"-\d+(?=\.\w+$)")
UNREADABLE = BadZipFile, RuntimeError, NotImplementedError, EOFError, zlib.error


def unpack(export: Path, folder: Path) -> dict[str, Path]:
    """Each student's folder, by name. A zip that a student handed in is unpacked too."""
    budget = _Budget(export)
    homes: dict[str, Path] = {}
    try:
        members = list(budget.members(export))
    except UNREADABLE as error:
        raise ValueError(f"{export} cannot be read as a zip file: {error}") from None
    for name, content in members:
        found = next(match for layout in LAYOUTS if (match := layout.fullmatch(name)))
        student = re.sub("_(?:LATE|late)(?=_)", "", found[1])
        home = homes.setdefault(student, folder / str(len(homes)))
        file = AGAIN.sub("", found[2]) if found.re is LAYOUTS[1] else found[2]
        home.mkdir(exist_ok=True)
        try:
            is_zip = file.lower().endswith(".zip")
            for inner, data in budget.members(io.BytesIO(content)) if is_zip else [(file, content)]:
                _write(home, inner, data)
        except (*UNREADABLE, OSError) as error:
            warnings.warn(f"{name} cannot be unpacked: {error}", stacklevel=2)
    if not homes:
        raise ValueError(f"{export} holds no files.")
    return dict(sorted(homes.items()))


class _Budget:
    """Counts what is unpacked, so that a huge export is refused before it fills the disk."""

    def __init__(self, export: Path) -> None:
        self.export = export
        self.n_files = 0
        self.n_bytes = 0

    def members(self, source: Path | IO[bytes]) -> Iterator[tuple[str, bytes]]:
        with ZipFile(source) as archive:
            files = [each for each in archive.infolist() if not each.is_dir()]
            self.n_files += len(files)
            self.n_bytes += sum(each.file_size for each in files)
            if self.n_files > MOST_FILES or self.n_bytes > MOST_BYTES:
                raise ValueError(
                    f"{self.export} unpacks to over {MOST_FILES:,} files or 1 GiB. "
                    "Export part of the class, or take out the largest submissions."
                )
            for each in files:
                parts = PurePosixPath(each.filename.replace("\\", "/")).parts
                if not any(part.startswith((".", "/", "__MACOSX")) for part in parts):
                    yield "/".join(parts), archive.read(each)


def _write(home: Path, name: str, content: bytes) -> None:
    """Write a file under the student's folder, and never over another."""
    path = home / name
    if not path.resolve().is_relative_to(home.resolve()):
        raise OSError("its name leads out of the student's folder")
    while path.exists():
        path = path.with_stem(f"{path.stem}_again")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
