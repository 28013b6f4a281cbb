"""Running a compiled step on this thread, with others beside it if there is more than one share.

``thread_map`` leaves its caller idle, and its set-up would take longer than some steps.
"""

from concurrent.futures import ThreadPoolExecutor

from bayesdict.core.threads import serial_blas


cdef list share_out(Work work, task, Py_ssize_t n_shares):
    """The result of each share of the task."""
    if n_shares == 1:
        return [work(task, 0, 1)]
    run_share = serial_blas()(lambda share: work(task, share, n_shares))
    with ThreadPoolExecutor(n_shares - 1) as pool:
        others = pool.map(run_share, range(1, n_shares))
        return [work(task, 0, n_shares), *others]
