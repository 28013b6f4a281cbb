cimport cython
from numpy.random cimport bitgen_t

from bayesdict.isvm._kernel.clusters cimport Clusters
from bayesdict.isvm._kernel.deal cimport Deal
from bayesdict.isvm._kernel.proposal cimport Proposal


@cython.final
cdef class InformedMove:
    cdef Clusters clusters
    cdef Deal deal
    cdef Proposal proposal
    cdef double[:, ::1] eta  # A classifier for each half, and for their union.
    # The block in hand.
    cdef double[:, ::1] U
    cdef Py_ssize_t[::1] labels

    cdef int propose(self, double alpha, bitgen_t* rng) except -1 nogil
    cdef int allocate(self, bitgen_t* rng) except -1 nogil
    cdef int fit(self, Py_ssize_t block) except -1 nogil
    cdef double weigh(self, Py_ssize_t block, Py_ssize_t known, bitgen_t* rng) except? -1 nogil
