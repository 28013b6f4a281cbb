"""Progress bars for the stages of ``core.progress``, where a user has asked for them."""

import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from tqdm import tqdm

from bayesdict.core.progress import Stage, displayed_by

# The seconds between two drawings of a bar.
ON_A_TERMINAL = 0.2
IN_A_LOG = 10


def showing(verbose: bool) -> AbstractContextManager[None]:
    """If verbose, the stages in this block have bars. Otherwise nothing changes."""
    return displayed_by(_bar) if verbose else nullcontext()


@contextmanager
def _bar(stage: Stage, unit: str) -> Iterator[None]:
    """A thread of its own draws the bar, whose clock thus runs through one long call."""
    interval = ON_A_TERMINAL if sys.stderr and sys.stderr.isatty() else IN_A_LOG
    layout = None if stage.total else "{desc} [{elapsed}{postfix}]"
    bar = tqdm(
        desc=stage.label, total=stage.total, initial=stage.done, unit=unit, bar_format=layout
    )
    has_ended = threading.Event()

    def draw() -> None:
        while not has_ended.wait(interval):
            bar.n = stage.done
            bar.set_postfix_str(stage.detail())

    drawing = threading.Thread(target=draw, daemon=True)
    drawing.start()
    try:
        yield
    finally:
        has_ended.set()
        drawing.join()
        bar.n = stage.done
        bar.postfix = None
        bar.close()
