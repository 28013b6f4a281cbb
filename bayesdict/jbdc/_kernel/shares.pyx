"""Running a compiled step on threads, or on this one with no Python in between."""

from bayesdict.core.threads import thread_map


cdef list share_out(Work work, task, Py_ssize_t n_shares):
    """The result of each share of the task."""
    if n_shares == 1:
        return [work(task, 0, 1)]
    return thread_map(lambda share: work(task, share, n_shares), range(n_shares), n_shares)
