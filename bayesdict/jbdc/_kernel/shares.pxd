# How a step is shared out among threads.

ctypedef object (*Work)(object task, Py_ssize_t share, Py_ssize_t n_shares)


cdef list share_out(Work work, task, Py_ssize_t n_shares)
