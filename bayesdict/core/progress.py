"""Long loops show their progress and stop on Ctrl-C, in whichever thread they run.

A loop opens a :func:`stage` and counts its steps, or only calls :func:`pulse`. Whether anyone is
watching is held in a context variable, so the mathematics takes no ``verbose``.
"""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, TypeVar

from tqdm import tqdm

Result = TypeVar("Result")


class _Watch(NamedTuple):
    is_shown: bool = False
    bar: tqdm | None = None  #: That of the outermost stage.
    teams: tuple["_Team", ...] = ()  #: Those that this thread works for.


_watch = ContextVar("watch", default=_Watch())  # noqa: B039  (a tuple cannot change)


@contextmanager
def _under(watch: _Watch) -> Iterator[None]:
    token = _watch.set(watch)
    try:
        yield
    finally:
        _watch.reset(token)


@contextmanager
def showing(verbose: bool) -> Iterator[None]:
    """If verbose, the stages in this block have bars. Otherwise nothing changes."""
    watch = _watch.get()
    with _under(watch._replace(is_shown=True, bar=None) if verbose else watch):
        yield


def pulse() -> None:
    """Stop here if nobody waits for this thread any more, and keep the bar's clock going."""
    watch = _watch.get()
    for team in watch.teams:
        if team.is_dismissed:
            raise KeyboardInterrupt
    if watch.bar is not None:
        watch.bar.update(0)


class Stage(NamedTuple):
    """The counter of a :func:`stage`, which any thread may use."""

    bar: tqdm | None

    def advance(self, n_steps: int = 1) -> None:
        """Count finished steps, and :func:`pulse`."""
        if self.bar is not None:
            self.bar.update(n_steps)
        pulse()

    def counting(self, work: Callable[..., Result]) -> Callable[..., Result]:
        """``work``, with each call counted as a step."""

        def counted(*args: Any) -> Result:
            result = work(*args)
            self.advance()
            return result

        return counted


@contextmanager
def stage(label: str, total: int | None, unit: str, done: int = 0) -> Iterator[Stage]:
    """A part of the wait, of ``total`` steps if that is known. One within another has no bar."""
    watch = _watch.get()
    if not watch.is_shown or watch.bar is not None or total == 0:
        yield Stage(None)
        return
    with progress_bar(label, total, unit, done=done) as bar, _under(watch._replace(bar=bar)):
        yield Stage(bar)


def progress_bar(
    label: str | None, total: int | None, unit: str, items: Iterable | None = None, done: int = 0
) -> tqdm:
    """A bar on stderr, silent without a label. In a log file it is redrawn rarely."""
    interval = 0.1 if sys.stderr and sys.stderr.isatty() else 10
    # Pulses redraw it between steps, which would spoil a rate taken since the last drawing.
    pace = {"mininterval": interval, "miniters": 0, "smoothing": 0}
    return tqdm(items, label, total, None, initial=done, unit=unit, disable=label is None, **pace)


class _Team:
    """One piece of work, which other threads do for the thread that made it."""

    def __init__(self, work: Callable) -> None:
        watch = _watch.get()
        self.work, self.watch = work, watch._replace(teams=(*watch.teams, self))
        self.is_dismissed = False
        self.busy: dict[int, threading.RLock] = {}

    def __call__(self, *args: Any) -> Any:
        with self.busy.setdefault(threading.get_ident(), threading.RLock()), _under(self.watch):
            if self.is_dismissed:
                raise KeyboardInterrupt
            return self.work(*args)

    def __reduce__(self) -> tuple:
        return partial, (self.work,)  # Another process is stopped by whoever started it.

    def dismiss(self) -> None:
        self.is_dismissed = True
        for lock in list(self.busy.values()):
            with lock:
                pass


@contextmanager
def stoppable(work: Callable[..., Result]) -> Iterator[Callable[..., Result]]:
    """``work``, for other threads to call within this block, and never after it.

    They share this thread's bar. If Ctrl-C or an error ends the block, each stops at its next
    :func:`pulse`, and is waited for.
    """
    team = _Team(work)
    try:
        yield team
    finally:
        team.dismiss()
