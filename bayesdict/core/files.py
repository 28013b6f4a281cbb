"""Writing a file so that a crash at any moment leaves the old one or the new one, whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def check_writable(path: Path) -> None:
    """Refuse now, and not after a long run, a path that cannot be written."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give a file name.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path if _is_a_device(path) else path.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: no permission.")


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A temporary file, which takes the place of ``path`` once the block has succeeded.

    If the writing fails, the ``OSError`` has ``path`` as its ``filename``.
    """
    check_writable(path)
    try:
        # Resolved, so that a link keeps pointing at the file.
        with path.open("wb") if _is_a_device(path) else _replacing(path.resolve()) as file:
            yield file
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    prefix = f".{path.name[:100]}.partial-"
    _remove_abandoned(path.parent, prefix)
    partial = path.with_name(f"{prefix}{os.getpid()}-{secrets.token_hex(4)}")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _is_a_device(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """Delete what killed writers left of this file."""
    import psutil  # Here, so that all of core imports with NumPy and SciPy alone.

    with suppress(OSError):
        for other in folder.iterdir():
            writer = other.name.removeprefix(prefix).partition("-")[0]
            is_partial = other.name.startswith(prefix) and writer.isdecimal()
            if is_partial and not psutil.pid_exists(int(writer)):
                other.unlink()
