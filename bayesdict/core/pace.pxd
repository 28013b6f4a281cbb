# How a compiled loop lets Ctrl-C through, without queueing for the GIL at every step.

cdef inline int spend(double* spent, double operations) except -1 nogil:
    """Count a step's multiply-adds, and call progress.pulse after each hundred million."""
    spent[0] += operations
    if spent[0] > 1e8:
        spent[0] = 0
        return call_pulse()
    return 0


cdef inline int call_pulse() except -1 with gil:
    # Apart, since a function with a Python variable takes the GIL on every return.
    from bayesdict.core.progress import pulse
    pulse()
    return 0
