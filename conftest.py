"""What must be settled before pytest imports anything."""

import os
import signal
from pathlib import Path

# Each core has a worker of its own, whose idle threads would only spin.
for library in "OPENBLAS", "OMP":
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")

# A job that a shell starts in the background ignores Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The compiled module takes the name of the stand-in beside its source.
collect_ignore = [str(path.with_suffix(".py")) for path in Path(__file__).parent.glob("*/*/*.pyx")]
collect_ignore.append("bayesdict/__main__.py")
