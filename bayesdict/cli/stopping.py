"""Ending a command on Ctrl-C, even in the middle of one long call to LAPACK or libsvm."""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bayesdict.cli.options import tell

INTERRUPTED = 130
# The seconds that a command gets to stop by itself, and how often it is looked at in that time.
GRACE, N_LOOKS = 0.5, 5


@contextmanager
def ending_promptly(saves_sweeps: bool) -> Iterator[None]:
    """End the process if this block outlasts Ctrl-C, unless it is finishing a sweep to save it.

    Python runs a signal's handler only between calls, but writes to the wake-up socket at once.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    (reader, writer), has_ended = socket.socketpair(), threading.Event()

    def watch() -> None:
        while (number := reader.recv(1)) and number[0] != signal.SIGINT:
            pass
        n_overdue = 0
        while not has_ended.wait(GRACE / N_LOOKS):
            is_held_back = signal.getsignal(signal.SIGINT) is not signal.default_int_handler
            n_overdue = 0 if is_held_back and saves_sweeps else n_overdue + 1
            if n_overdue == N_LOOKS:
                tell("\nbayesdict: interrupted")
                os._exit(INTERRUPTED)

    writer.setblocking(False)
    earlier, watcher = (
        signal.set_wakeup_fd(writer.fileno()),
        threading.Thread(target=watch, daemon=True),
    )
    watcher.start()
    try:
        yield
    finally:
        has_ended.set()
        signal.set_wakeup_fd(earlier)
        writer.close()
        watcher.join()
        reader.close()
