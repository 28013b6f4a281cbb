"""Speed and memory, each as a ratio to something measured in the same run.

The two sides of a ratio take turns, and the median of the paired ratios is reported, so a machine
whose speed drifts affects both alike.
"""

import os
import platform

import speed_jbdc
import speed_mixtures
import speed_waits
from protocols import command_line, print_header
from threadpoolctl import threadpool_info, threadpool_limits

from bayesdict.core.threads import serial_blas

PARTS = speed_jbdc.PARTS | speed_mixtures.PARTS | speed_waits.PARTS


def main() -> None:
    arguments = command_line(__doc__, list(PARTS), picture="where to save the scaling plot")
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
