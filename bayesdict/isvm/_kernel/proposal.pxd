cimport cython
from numpy.random cimport bitgen_t

from bayesdict.isvm.conditionals cimport Svm


@cython.final
cdef class Proposal:
    cdef Svm svm  # Its width is that of the last block's span.
    cdef Py_ssize_t size, full_width
    cdef bint uses_span
    cdef object span
    cdef double work_done
    cdef double[::1] mean, gradient, step, trial, precision, root, weights, scratch
    cdef double[:, ::1] shares  # P: each class's share in each row's smoothed maximum.

    cdef int fit_in_span(
        self, const double* U, const Py_ssize_t* labels, Py_ssize_t count
    ) except -1 nogil
    cdef int set_to_mean(self, double* eta) except -1 nogil
    cdef int draw(self, double* eta, bitgen_t* rng) except -1 nogil
    cdef double log_prior_over_proposal(self, const double* eta) except? -1 nogil
    cdef int leave_span(self, double* eta, const double* inside, bitgen_t* rng) except -1 nogil
    cdef int fit(self, const double* U, const Py_ssize_t* labels, Py_ssize_t count) except -1 nogil
    cdef double cost(
        self, const double* eta, const double* U, const Py_ssize_t* labels, Py_ssize_t count
    ) noexcept nogil
    cdef int differentiate(
        self, const double* U, const Py_ssize_t* labels, Py_ssize_t count
    ) except -1 nogil
