"""Writing a file so that a crash at any moment leaves the old one or the new one, whole."""

import itertools
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


class SavedElsewhere(PermissionError):
    """A file could not be replaced, so its new content is in the file ``spare``."""

    spare: Path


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

    If the writing fails, the ``OSError`` has ``path`` as its ``filename``. If only the
    replacing is refused, the work is kept under another name: see :class:`SavedElsewhere`.
    """
    check_writable(path)
    try:
        # Resolved, so that a link keeps pointing at the file.
        with path.open("wb") if _is_a_device(path) else _replacing(path.resolve()) as file:
            yield file
    except SavedElsewhere:
        raise
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


@contextmanager
def reserved(path: Path) -> Iterator[None]:
    """Refuse ``path`` to every other run until the block ends, or its process is killed."""
    from filelock import FileLock, Timeout  # Here, for the same reason as psutil below.

    if _is_a_device(path):
        yield
        return
    target = path.resolve()
    lock_file = target.with_name(f".{target.name[:200]}.lock")
    lock = FileLock(lock_file)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        raise ValueError(
            f"Another run is writing {path}. Wait for it to end, or choose another path."
        ) from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows refuses, but there the release deletes it.
                lock_file.unlink()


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
        _replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _replace(finished: Path, path: Path) -> None:
    try:
        finished.replace(path)
    except PermissionError as refusal:  # Windows replaces no file that a program has open.
        names = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
        spare = next(name for name in names if not name.exists())
        finished.rename(spare)
        reason = f"Cannot replace it: is it open in another program? The new one is {spare}"
        error = SavedElsewhere(refusal.errno, reason, str(path))
        error.spare = spare
        raise error from refusal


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
