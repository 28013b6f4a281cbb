cimport cython
from numpy.random cimport bitgen_t

from bayesdict.isvm._kernel.clusters cimport Clusters
from bayesdict.isvm._kernel.deal cimport Deal


@cython.final
cdef class CheapMove:
    cdef Clusters clusters
    cdef Deal deal
    cdef const Py_ssize_t[:, ::1] neighbours
    cdef double rows_dealt, work_done
    cdef double[:, ::1] candidates  # Classifiers for the half that leaves.
    cdef double[::1] losses  # That half's loss under each.

    cdef int propose(self, double alpha, bitgen_t* rng) except -1 nogil
    cdef Py_ssize_t draw_partner(self, Py_ssize_t i, bitgen_t* rng) noexcept nogil
    cdef int passes_gate(
        self, Py_ssize_t i, Py_ssize_t j, double alpha, bitgen_t* rng
    ) except -1 nogil
    cdef int passes_labels(self, Py_ssize_t leaving, bitgen_t* rng) except -1 nogil
