"""Long loops show their progress and stop on Ctrl-C, in whichever thread they run.

A loop opens a :func:`stage` and counts its steps, or only calls :func:`pulse`. Whether anyone is
watching is held in a context variable, so the mathematics takes no ``verbose``.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

from tqdm import tqdm

Result = TypeVar("Result")
# The seconds between two drawings of a bar.
ON_A_TERMINAL, IN_A_LOG = 0.2, 10


@dataclass
class Stop:
    """A request to stop, which any thread may read."""

    requested: bool = False


class _Watch(NamedTuple):
    is_shown: bool = False
    stage: "Stage | None" = None  #: The innermost.
    stops: tuple[Stop, ...] = ()  #: Those that a pulse obeys.
    held_back: tuple[Stop, ...] = ()  #: Those that it obeys only where work is abandonable.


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
    with _under(watch._replace(is_shown=watch.is_shown or bool(verbose))):
        yield


def pulse() -> None:
    """Stop here if nobody waits for this work any more."""
    for stop in _watch.get().stops:
        if stop.requested:
            raise KeyboardInterrupt


@dataclass(eq=False)
class Stage:
    """The counter of a :func:`stage`, which any thread may use."""

    label: str
    total: int | None
    done: int = 0
    within: list["Stage"] = field(default_factory=list)  #: The stages now open inside it.

    def advance(self, n_steps: int = 1) -> None:
        """Count finished steps, and :func:`pulse`."""
        self.done += n_steps
        pulse()

    def counting(self, work: Callable[..., Result]) -> Callable[..., Result]:
        """``work``, with each call counted as a step."""

        def counted(*args: Any) -> Result:
            result = work(*args)
            self.advance()
            return result

        return counted

    def detail(self) -> str:
        """What is going on inside, as "jbdc: sampling 35/100"."""
        for inner in self.within[:1]:
            count = f" {inner.done}/{inner.total}" if inner.total else ""
            return ": ".join(filter(None, [inner.label + count, inner.detail()]))
        return ""


@contextmanager
def stage(
    label: str, total: int | None = None, unit: str = "step", done: int = 0
) -> Iterator[Stage]:
    """A part of the wait: a bar of ``total`` steps if that is known, and otherwise a clock.

    Only the outermost is drawn, with those inside it named at its end. It can decorate a function.
    """
    watch, this = _watch.get(), Stage(label, total, done)
    if not watch.is_shown or total == 0:
        yield this
        return
    shown = _drawn(this, unit) if watch.stage is None else _listed(this, watch.stage)
    with shown, _under(watch._replace(stage=this)):
        yield this


@contextmanager
def _listed(inner: Stage, outer: Stage) -> Iterator[None]:
    outer.within.append(inner)
    try:
        yield
    finally:
        outer.within.remove(inner)


@contextmanager
def _drawn(this: Stage, unit: str) -> Iterator[None]:
    """A thread of its own draws the bar, whose clock thus runs through one long call."""
    interval = ON_A_TERMINAL if sys.stderr and sys.stderr.isatty() else IN_A_LOG
    layout = None if this.total else "{desc} [{elapsed}{postfix}]"
    bar = tqdm(None, this.label, this.total, initial=this.done, unit=unit, bar_format=layout)
    has_ended = threading.Event()

    def draw() -> None:
        while not has_ended.wait(interval):
            bar.n = this.done
            bar.set_postfix_str(this.detail())

    painter = threading.Thread(target=draw, daemon=True)
    painter.start()
    try:
        yield
    finally:
        has_ended.set()
        painter.join()
        bar.n, bar.postfix = this.done, None
        bar.close()


class _Team:
    """One piece of work, which other threads do for the thread that made it."""

    def __init__(self, work: Callable) -> None:
        watch, self.stop = _watch.get(), Stop()
        self.work, self.watch = work, watch._replace(stops=(*watch.stops, self.stop))
        self.busy: dict[int, threading.RLock] = {}

    def __call__(self, *args: Any) -> Any:
        with self.busy.setdefault(threading.get_ident(), threading.RLock()), _under(self.watch):
            if self.stop.requested:
                raise KeyboardInterrupt
            return self.work(*args)

    def __reduce__(self) -> tuple:
        return partial, (self.work,)  # Another process is stopped by whoever started it.

    def dismiss(self) -> None:
        self.stop.requested = True
        for lock in list(self.busy.values()):
            with lock:
                pass


@contextmanager
def stoppable(work: Callable[..., Result]) -> Iterator[Callable[..., Result]]:
    """``work``, for other threads to call within this block, and never after it.

    They share this thread's stage. If Ctrl-C or an error ends the block, each stops at its next
    :func:`pulse`, and is waited for.
    """
    team = _Team(work)
    try:
        yield team
    finally:
        team.dismiss()


@contextmanager
def deferred_interrupt() -> Iterator[Stop]:
    """Hold back Ctrl-C until the block ends, so that nothing in it is left half done."""
    watch, interrupt = _watch.get(), Stop()
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield interrupt
        return
    signal.signal(signal.SIGINT, lambda *_: setattr(interrupt, "requested", True))
    try:
        with _under(watch._replace(held_back=(interrupt,))):
            yield interrupt
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if interrupt.requested:
        raise KeyboardInterrupt


@contextmanager
def abandonable() -> Iterator[None]:
    """Work that spoils nothing if left half done. In it a :func:`pulse` obeys a deferred Ctrl-C."""
    watch = _watch.get()
    with _under(watch._replace(stops=watch.stops + watch.held_back)):
        yield
