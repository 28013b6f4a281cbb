# How a compiled loop lets Ctrl-C through, without queueing for the GIL at every step.

cdef inline int spend(double* spent, double operations) except -1 nogil:
    """Count a step's multiply-adds, and call progress.pulse after each hundred million."""
    spent[0] += operations
    if spent[0] > 1e8:
        spent[0] = 0
        with gil:
            from bayesdict.core.progress import pulse
            pulse()
    return 0
