"""A line that shows a long check's progress, with no package beyond the standard library."""

import sys
import time

# A check that ends sooner than this shows nothing.
QUIET_SECONDS = 1


class StatusLine:
    """One line of a terminal or a notebook, which is written over and at last erased."""

    def __init__(self) -> None:
        self.is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        self.started = time.monotonic()
        self.width = 0

    def show(self, text: str) -> None:
        """Replace the line's text."""
        if self.is_watched and time.monotonic() - self.started >= QUIET_SECONDS:
            self.width = max(self.width, len(text))
            print(f"\r{text:{self.width}}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        """Erase the line."""
        if self.width:
            print("\r" + " " * self.width + "\r", end="", file=sys.stderr, flush=True)
