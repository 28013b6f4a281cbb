import signal

import pytest


@pytest.fixture
def ctrl_c():
    """A function that sends Ctrl-C to this process."""
    return lambda: signal.raise_signal(signal.SIGINT)
