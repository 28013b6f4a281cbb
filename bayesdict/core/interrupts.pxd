# How a compiled loop lets Ctrl-C through, without queueing for the GIL at every step.

cdef inline int check_interrupt_after(double* work_done, double operations) except -1 nogil:
    """Count a step's multiply-adds, and look for Ctrl-C after each hundred million."""
    work_done[0] += operations
    if work_done[0] > 1e8:
        work_done[0] = 0
        return check_interrupt_now()
    return 0


cdef inline int check_interrupt_now() except -1 with gil:
    # Apart, since a function with a Python variable takes the GIL on every return.
    from bayesdict.core.progress import check_interrupt
    check_interrupt()
    return 0
