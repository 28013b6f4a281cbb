"""Parallel loops whose results do not depend on the number of threads.

Compiled workers release the GIL, so plain Python threads do the job and no OpenMP is needed.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS before the controller looks for it)
from threadpoolctl import ThreadpoolController

from bayesdict.core.checks import check_count
from bayesdict.core.progress import stoppable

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
    with ThreadPoolExecutor(n_threads) as pool, stoppable(serial_blas()(work)) as task:
        return list(pool.map(task, tasks))


@cache
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_threads(library: Any, count: int) -> None:
    # threadpoolctl 3.8 heeds only the first thread to set OpenBLAS's count. Ask for no such right.
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(count)
    release(force=True)


_lock = threading.Lock()
# Each thread that holds BLAS has the number of its holds, and the counts that it found.
_holds: dict[int, int] = {}
_found: dict[int, dict[Any, int]] = {}
# The counts that the first holder found, of the libraries whose count all threads share.
_shared_counts: dict[Any, int] = {}


class serial_blas(ContextDecorator):
    """Hold BLAS to one thread, since its thread count changes how sums are rounded.

    MKL has a count for each thread, which that thread sets and restores. OpenBLAS has one for the
    process, which the last holder restores. A hold within a hold costs next to nothing.
    """

    def __enter__(self) -> None:
        thread = threading.get_ident()
        if thread in _holds:
            _holds[thread] += 1
            return
        with _lock:
            _found[thread] = {library: library.get_num_threads() for library in _libraries()}
            for library, count in _found[thread].items():
                if not _holds:
                    _shared_counts[library] = count
                elif count != 1:  # Another holder's limit has not reached this thread.
                    _shared_counts.pop(library, None)
                _set_threads(library, 1)
            _holds[thread] = 1

    def __exit__(self, *_: object) -> None:
        thread = threading.get_ident()
        if _holds[thread] > 1:
            _holds[thread] -= 1
            return
        with _lock:
            del _holds[thread]
            for library, count in _found.pop(thread).items():
                if not (_holds and library in _shared_counts):
                    _set_threads(library, _shared_counts.get(library, count))
