"""Parallel loops whose results do not depend on the number of threads.

Compiled workers release the GIL, so plain Python threads do the job and no OpenMP is needed.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ContextDecorator
from typing import TYPE_CHECKING, TypeVar

from bayesdict.core import machine
from bayesdict.core.checks import check_count
from bayesdict.core.progress import stoppable

if TYPE_CHECKING:
    from threadpoolctl import LibController

Task = TypeVar("Task")
Result = TypeVar("Result")
SECONDS_BETWEEN_LOOKS = 0.1


def thread_count(n_threads: int | None) -> int:
    """The threads to use, where None means one for each core."""
    if n_threads is None:
        return machine.core_count()
    return check_count("n_threads", n_threads, 1)


def thread_map(
    work: Callable[[Task], Result], tasks: Sequence[Task], n_threads: int
) -> list[Result]:
    """``work`` applied to each task, in the order of the tasks."""
    if min(n_threads, len(tasks)) <= 1:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(n_threads) as pool, stoppable(serial_blas()(work)) as task:
        futures = [pool.submit(task, each) for each in tasks]
        return [result_of(future) for future in futures]


def result_of(future: Future[Result]) -> Result:
    """Wait for a result in short spells, since on Windows Ctrl-C cannot end a wait."""
    while not future.done():
        wait([future], SECONDS_BETWEEN_LOOKS)
    return future.result()


def _set_threads(library: "LibController", count: int) -> None:
    # threadpoolctl 3.8 heeds only the first thread to set OpenBLAS's count. Ask for no such right.
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(count)
    release(force=True)


_lock = threading.Lock()
# For each thread inside serial_blas: how deeply it is nested, and the counts that it found.
_depth: dict[int, int] = {}
_original_counts: "dict[int, dict[LibController, int]]" = {}
# The counts that the first such thread found, of the libraries whose count all threads share.
_shared_counts: "dict[LibController, int]" = {}


class serial_blas(ContextDecorator):
    """Hold BLAS to one thread, since its thread count changes how sums are rounded.

    MKL has a count for each thread, which that thread sets and restores. OpenBLAS has one for the
    process, which the last thread to leave restores. Apple's Accelerate has none that
    threadpoolctl can set, and is left as it is. Nesting costs next to nothing.
    """

    def __enter__(self) -> None:
        thread = threading.get_ident()
        if thread in _depth:
            _depth[thread] += 1
            return
        with _lock:
            is_first = not _depth
            counts = {library: library.get_num_threads() for library in machine.blas_libraries()}
            for library, count in counts.items():
                if is_first:
                    _shared_counts[library] = count
                elif count != 1:  # Another thread's limit has not reached this one.
                    _shared_counts.pop(library, None)
                _set_threads(library, 1)
            _original_counts[thread] = counts
            _depth[thread] = 1

    def __exit__(self, *_: object) -> None:
        thread = threading.get_ident()
        if _depth[thread] > 1:
            _depth[thread] -= 1
            return
        with _lock:
            del _depth[thread]
            is_last = not _depth
            for library, count in _original_counts.pop(thread).items():
                if library not in _shared_counts:
                    _set_threads(library, count)
                elif is_last:
                    _set_threads(library, _shared_counts[library])
