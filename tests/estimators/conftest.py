import signal

import pytest


@pytest.fixture
def ctrl_c():
    """A function that sends Ctrl-C to this process."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)
