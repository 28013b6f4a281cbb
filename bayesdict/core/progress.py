"""Long loops count their steps and stop on Ctrl-C, in whichever thread they run.

A loop opens a :func:`stage` and counts its steps, or only calls :func:`check_interrupt`. Whether
anyone is watching is held in a context variable, so the mathematics takes no ``verbose``. Nothing
is drawn here: that is for ``bayesdict.bars``.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, NamedTuple, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
#: Takes a stage and the unit of its steps, and shows the stage for as long as its block lasts.
Display = Callable[["Stage", str], AbstractContextManager[None]]


@dataclass
class Stop:
    """A request to stop, which any thread may read."""

    requested: bool = False


class _Context(NamedTuple):
    display: Display | None = None
    stage: "Stage | None" = None  #: The innermost.
    stops: tuple[Stop, ...] = ()  #: Those that :func:`check_interrupt` obeys.
    deferred_stops: tuple[Stop, ...] = ()  #: Those that it obeys only where work is abandonable.


_context = ContextVar("context", default=_Context())  # noqa: B039  (a tuple cannot change)


@contextmanager
def _using(context: _Context) -> Iterator[None]:
    token = _context.set(context)
    try:
        yield
    finally:
        _context.reset(token)


def check_interrupt() -> None:
    """Raise KeyboardInterrupt if this work has been asked to stop."""
    for stop in _context.get().stops:
        if stop.requested:
            raise KeyboardInterrupt


@dataclass(eq=False)
class Stage:
    """The counter of a :func:`stage`, which any thread may use."""

    label: str
    total: int | None
    done: int = 0
    children: list["Stage"] = field(default_factory=list)  #: The stages now open inside it.

    def advance(self, n_steps: int = 1) -> None:
        """Count finished steps, and stop if asked to."""
        self.done += n_steps
        check_interrupt()

    def counting(self, work: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        """``work``, with each call counted as a step."""

        def counted(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            result = work(*args, **kwargs)
            self.advance()
            return result

        return counted

    def detail(self) -> str:
        """What is going on inside, as "jbdc: sampling 35/100"."""
        children = self.children.copy()  # Another thread may close one meanwhile.
        if not children:
            return ""
        child = children[0]
        text = child.label
        if child.total:
            text += f" {child.done}/{child.total}"
        if deeper := child.detail():
            text += f": {deeper}"
        return text


@contextmanager
def stage(
    label: str, total: int | None = None, unit: str = "step", done: int = 0
) -> Iterator[Stage]:
    """A part of a long computation, of ``total`` steps if that is known.

    Only the outermost is displayed, with those inside it as its detail. It can decorate a function.
    """
    context = _context.get()
    this = Stage(label, total, done)
    if context.display is None or total == 0:
        yield this
        return
    parent = context.stage
    shown = context.display(this, unit) if parent is None else _as_child(this, parent)
    with shown, _using(context._replace(stage=this)):
        yield this


@contextmanager
def _as_child(child: Stage, parent: Stage) -> Iterator[None]:
    parent.children.append(child)
    try:
        yield
    finally:
        parent.children.remove(child)


def displayed_by(display: Display) -> AbstractContextManager[None]:
    """A block whose stages are shown by ``display``."""
    return _using(_context.get()._replace(display=display))


class _StoppableWork(Generic[Arguments, Result]):
    """A function that other threads call in the context of the thread that made it."""

    def __init__(self, work: Callable[Arguments, Result]) -> None:
        context = _context.get()
        self.work = work
        self.stop = Stop()
        self.context = context._replace(stops=(*context.stops, self.stop))
        self.locks: dict[int, threading.RLock] = {}  # Each thread holds its own while it works.

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        lock = self.locks.setdefault(threading.get_ident(), threading.RLock())
        with lock, _using(self.context):
            if self.stop.requested:
                raise KeyboardInterrupt
            return self.work(*args, **kwargs)

    def __reduce__(self) -> tuple:
        return partial, (self.work,)  # Another process is stopped by whoever started it.

    def stop_and_wait(self) -> None:
        self.stop.requested = True
        for lock in list(self.locks.values()):
            with lock:
                pass


@contextmanager
def stoppable(work: Callable[Arguments, Result]) -> Iterator[Callable[Arguments, Result]]:
    """``work``, for other threads to call within this block, and never after it.

    They share this thread's stage. If Ctrl-C or an error ends the block, each stops at its next
    :func:`check_interrupt`, and is waited for.
    """
    shared = _StoppableWork(work)
    try:
        yield shared
    finally:
        shared.stop_and_wait()


@contextmanager
def deferred_interrupt() -> Iterator[Stop]:
    """Hold back Ctrl-C until the block ends, so that nothing in it is left half done."""
    interrupt = Stop()
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield interrupt  # Ctrl-C never comes to this thread, or the caller handles it.
        return

    def request_stop(*_: object) -> None:
        interrupt.requested = True

    signal.signal(signal.SIGINT, request_stop)
    try:
        with _using(_context.get()._replace(deferred_stops=(interrupt,))):
            yield interrupt
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if interrupt.requested:
        raise KeyboardInterrupt


@contextmanager
def abandonable() -> Iterator[None]:
    """Work that spoils nothing if left half done, and so obeys even a deferred Ctrl-C."""
    context = _context.get()
    with _using(context._replace(stops=context.stops + context.deferred_stops)):
        yield
