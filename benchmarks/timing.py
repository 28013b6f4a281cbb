"""Measuring times and memory for the speed benchmark."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from protocols import print_row

Job = Callable[[], object]


def seconds(job: Job) -> float:
    """The time of one call."""
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def compare(name: str, target: str, first: Job, second: Job, rounds: int = 24) -> float:
    """Print and return how many times longer ``first`` takes than ``second``."""
    pairs = np.array([(seconds(first), seconds(second)) for _ in range(rounds)])
    ratio, (a, b) = float(np.median(pairs[:, 0] / pairs[:, 1])), 1e3 * np.median(pairs, axis=0)
    print_row(name, f"{ratio:.2f}", target, f"{a:.1f} / {b:.1f}")
    return ratio


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def in_own_process(function: Callable, *arguments: object) -> None:
    """Call a benchmark's function in a new process, whose peak memory is then its own."""
    code = f"import {function.__module__} as m; m.{function.__name__}(*{arguments!r})"
    # Through a small shell, because a child begins with its parent's peak.
    command = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-c", code]
    subprocess.run(command, cwd=Path(__file__).parent, check=True)
