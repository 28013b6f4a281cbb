"""Measuring times and memory for the speed benchmark."""

import resource
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
from protocols import print_row

Job = Callable[[], object]
RSS_UNIT = 1 if sys.platform == "darwin" else 1024
# A quick job is repeated for this long, and its best time counts.
ENOUGH_SECONDS = 0.1


class PeakBytes(int):
    """What a job returns if it ran in a process of its own, and so knows its memory."""


def seconds(job: Job) -> float:
    """The time of one call."""
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def processor_seconds() -> float:
    """The processor time of this process, and of its finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def traced_bytes(job: Job) -> int:
    """The most memory that one call holds."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def cost(job: Job) -> np.ndarray:
    """A job's processor seconds and peak bytes. Tracing slows it, so that takes a second run."""
    times = []
    while sum(times) < ENOUGH_SECONDS:
        began = processor_seconds()
        peak = job()
        times.append(processor_seconds() - began)
    if not isinstance(peak, PeakBytes):
        peak = traced_bytes(job)
    return np.array([min(times), peak])


def compare(name: str, target: str, first: Job, second: Job, rounds: int = 24) -> float:
    """Print and return how many times longer ``first`` takes than ``second``."""
    pairs = np.array([(seconds(first), seconds(second)) for _ in range(rounds)])
    ratio, (a, b) = float(np.median(pairs[:, 0] / pairs[:, 1])), 1e3 * np.median(pairs, axis=0)
    print_row(name, f"{ratio:.2f}", target, f"{a:.1f} / {b:.1f}")
    return ratio


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT / 1e6


def in_own_process(function: Callable, *arguments: object) -> None:
    """Call a benchmark's function in a new process, whose peak memory is then its own."""
    code = f"import {function.__module__} as m; m.{function.__name__}(*{arguments!r})"
    # Through a small shell, because a child begins with its parent's peak.
    command = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-c", code]
    subprocess.run(command, cwd=Path(__file__).parent, check=True)
