cimport cython
from numpy.random cimport bitgen_t

from bayesdict.isvm._kernel.clusters cimport Clusters
from bayesdict.isvm._kernel.proposal cimport Proposal

cdef enum Deal:
    DRAWN     # A split's, at random.
    FORCED    # A merge's, which rebuilds the two clusters.
    UNSCORED  # The same, with its probability taken as 1.


@cython.final
cdef class Move:
    cdef Clusters clusters
    cdef Proposal proposal
    cdef Py_ssize_t[::1] order
    # For each block: its size, ln p(its x), its rows with their labels, U and sum, and its η.
    cdef Py_ssize_t counts[3]
    cdef double log_marginals[3]
    cdef Py_ssize_t[:, ::1] rows, labels
    cdef double[:, :, ::1] U
    cdef double[:, ::1] totals, eta

    cdef int split_or_merge(self, double alpha, bitgen_t* rng) except -1 nogil
    cdef Py_ssize_t shuffle(self, Py_ssize_t i, Py_ssize_t j, bitgen_t* rng) noexcept nogil
    cdef double allocate(self, Py_ssize_t count, Deal deal, bitgen_t* rng) except? -1 nogil
    cdef double log_weight(self, Py_ssize_t block, Py_ssize_t i, double log_gate) noexcept nogil
    cdef void append(self, Py_ssize_t block, Py_ssize_t i, double log_gate) noexcept nogil
    cdef int fit(self, Py_ssize_t block) except -1 nogil
    cdef double weigh(self, Py_ssize_t block, Py_ssize_t known, bitgen_t* rng) except? -1 nogil
    cdef void install(self, Py_ssize_t block, Py_ssize_t k, bitgen_t* rng) noexcept nogil
