cimport cython

from bayesdict.isvm.conditionals cimport Svm


@cython.final
cdef class Proposal:
    cdef Svm svm
    cdef Py_ssize_t size
    cdef double work_done
    cdef double[::1] mean, gradient, step, trial, precision, root, weights, scratch
    cdef double[:, ::1] shares  # P: each class's share in each row's smoothed maximum.

    cdef int fit(self, const double* U, const Py_ssize_t* labels, Py_ssize_t count) except -1 nogil
    cdef double cost(
        self, const double* eta, const double* U, const Py_ssize_t* labels, Py_ssize_t count
    ) noexcept nogil
    cdef int differentiate(
        self, const double* U, const Py_ssize_t* labels, Py_ssize_t count
    ) except -1 nogil
