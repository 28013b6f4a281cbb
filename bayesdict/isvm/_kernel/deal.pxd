cimport cython
from numpy.random cimport bitgen_t

from bayesdict.core.products cimport LogProduct
from bayesdict.isvm._kernel.clusters cimport Clusters
from bayesdict.isvm.conditionals cimport Block

cdef enum:  # The halves around the two anchors.
    FIRST, SECOND


@cython.final
cdef class Deal:
    cdef Clusters clusters
    cdef Py_ssize_t[::1] order  # This sweep's order of all the rows.
    cdef Py_ssize_t[::1] rows  # The two anchors, and then the others to deal.
    cdef Py_ssize_t count
    cdef bint is_split
    cdef Block halves[2]
    cdef Py_ssize_t[:, ::1] members  # Each half's rows so far.
    cdef LogProduct q  # The chance of the deal so far.
    cdef double[:, ::1] totals, predictives

    cdef void shuffle(self, bitgen_t* rng) noexcept nogil
    cdef void begin(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil
    cdef void deal(self, Py_ssize_t i, double label_odds, bitgen_t* rng) noexcept nogil
    cdef void append(self, Py_ssize_t side, Py_ssize_t i) noexcept nogil
    cdef double gate_ratio(self, double alpha) noexcept nogil
    cdef double least_gate_ratio(self, Py_ssize_t k_i, Py_ssize_t k_j, double alpha) noexcept nogil
    cdef double loss(self, Py_ssize_t side, const double* eta) noexcept nogil
    cdef int split(self, Py_ssize_t leaving, const double* eta) except -1 nogil
    cdef void merge(self, Py_ssize_t leaving) noexcept nogil
