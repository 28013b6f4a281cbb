"""Parallel loops whose results do not depend on the number of threads.

Compiled workers release the GIL, so plain Python threads do the job and no OpenMP is needed.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS before the controller looks for it)
from threadpoolctl import ThreadpoolController

from bayesdict.core.checks import check_count

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count(n_threads: int | None) -> int:
    """The threads to use, where None means one for each core."""
    return joblib.cpu_count() if n_threads is None else check_count("n_threads", n_threads, 1)


def job_count(n_jobs: int | None) -> int:
    """The jobs that joblib would run at once."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0; got {n_jobs!r}.")
    return joblib.effective_n_jobs(n_jobs)


def thread_map(
    work: Callable[[Task], Result], tasks: Sequence[Task], n_threads: int
) -> list[Result]:
    """``work`` applied to each task, in the order of the tasks."""
    if min(n_threads, len(tasks)) <= 1:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(work, tasks))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


# The limit is process-wide: the first caller in sets it and the last one out lifts it.
_lock = threading.Lock()
_holders: list[Any] = []


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, since its thread count changes how sums are rounded."""
    with _lock:
        _holders.append(_holders[0] if _holders else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            limiter = _holders.pop()
            if not _holders:
                limiter.restore_original_limits()
