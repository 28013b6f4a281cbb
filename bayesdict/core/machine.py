"""What the machine offers: cores, memory and BLAS libraries.

This is the one file of the mathematics that asks a package other than NumPy and SciPy. Where that
package is absent, as in a browser, there is one core, no known limit and no library to control.
"""

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import LibController

MEMBERSHIPS = Path("/proc/self/cgroup")
CONTROL_GROUPS = Path("/sys/fs/cgroup")


def core_count() -> int:
    """The cores that this process may use."""
    if not find_spec("joblib"):
        return 1
    import joblib

    return joblib.cpu_count()


@cache
def blas_libraries() -> "list[LibController]":
    """A handle on the thread count of NumPy's BLAS, and of SciPy's."""
    if not find_spec("threadpoolctl"):
        return []
    import scipy.linalg  # noqa: F401  (loads SciPy's BLAS before the controller looks for it)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def memory_limit() -> float:
    """The least of the machine's memory, its containers' limits, and what ``ulimit`` leaves."""
    if not find_spec("psutil"):
        return math.inf
    import psutil

    limits = [psutil.virtual_memory().total, *_container_limits()]
    if sys.platform == "linux":  # Other systems do not enforce ulimit.
        process = psutil.Process()
        used = process.memory_info()
        for resource, n_bytes in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            soft_limit, _ = process.rlimit(resource)
            if soft_limit != psutil.RLIM_INFINITY:
                limits.append(max(soft_limit - n_bytes, 0))
    return min(limits)


def _container_limits() -> Iterator[int]:
    """The limit of the process's control group and of each above it, in either version."""
    if not MEMBERSHIPS.exists():
        return
    for line in MEMBERSHIPS.read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:  # Version 2 names none.
            name = "memory.max"
        elif "memory" in controllers.split(","):
            name = "memory.limit_in_bytes"
        else:
            continue
        own = PurePosixPath(group.lstrip("/"))
        for folder in own, *own.parents:
            with suppress(OSError, ValueError):  # There is no such file, or it says "max".
                yield int((CONTROL_GROUPS / controllers / folder / name).read_text())
