"""Speed and memory, each as a ratio to something measured in the same run.

The two sides of a ratio take turns, and the median of the paired ratios is reported, so a machine
whose speed drifts affects both alike.
"""

import os
import platform
from pathlib import Path

import speed_cases
import speed_grid
import speed_jbdc
import speed_waits
from protocols import command_line, print_header
from threadpoolctl import threadpool_info, threadpool_limits

from bayesdict.core.threads import serial_blas

PARTS = speed_jbdc.PARTS | speed_waits.PARTS | speed_cases.PARTS | speed_grid.PARTS
OPTIONS = {
    "picture": {"type": Path, "help": "where to save the scaling plot"},
    "size": {
        "type": int,
        "nargs": 3,
        "default": (300, 20, 3),
        "help": "the rows, columns and classes of the grid's usual table",
    },
}


def main() -> None:
    arguments = command_line(__doc__, list(PARTS), **OPTIONS)
    blas = {
        f"{p['internal_api']} {p.get('architecture')}"
        for p in threadpool_info()
        if p["user_api"] == "blas"
    }
    print(f"{platform.machine()}, {os.cpu_count()} cores, {', '.join(blas)}")
    print_header("measure", "ratio", "target", "milliseconds")
    with threadpool_limits(1), serial_blas():
        for part in arguments.only:
            PARTS[part](arguments)


if __name__ == "__main__":
    main()
