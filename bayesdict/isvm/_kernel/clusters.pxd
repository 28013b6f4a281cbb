cimport cython

from bayesdict.isvm.conditionals cimport Svm, hinge, score
from bayesdict.isvm.families cimport Gate, surprise


cdef Gate gate_of(family, Py_ssize_t width, double variance) except *


@cython.final
cdef class Clusters:
    cdef object family
    cdef Gate gate
    cdef Svm svm
    cdef const double[:, ::1] X, U
    cdef const Py_ssize_t[::1] labels
    cdef Py_ssize_t[::1] z
    cdef Py_ssize_t n_rows, count
    # One row for each cluster, with room to grow.
    cdef Py_ssize_t[::1] sizes
    cdef double[:, ::1] mu, slopes, eta
    cdef double[::1] offsets, log_sizes
    # Filled by `add_up` and `group`.
    cdef double[:, ::1] totals, grouped_U
    cdef Py_ssize_t[::1] starts, grouped_rows, grouped_labels
    cdef double[::1] options  # Scratch: a number for each cluster, and a few more.
    cdef double[::1] scores  # Scratch: a number for each class.

    cdef _reserve(self, Py_ssize_t capacity)
    cdef write_to(self, state)
    cdef void group(self) noexcept nogil
    cdef void add_up(self) noexcept nogil
    cdef void refresh(self, Py_ssize_t k) noexcept nogil
    cdef void resize(self, Py_ssize_t k, Py_ssize_t change) noexcept nogil
    cdef Py_ssize_t add(self) except -1 nogil
    cdef void remove(self, Py_ssize_t k) noexcept nogil

    cdef inline double surprise_at(self, Py_ssize_t k, const double* x) noexcept nogil:
        return surprise(&self.gate, x, &self.slopes[k, 0], self.offsets[k])

    cdef inline double loss(
        self, const double* eta, const double* u, Py_ssize_t label
    ) noexcept nogil:
        score(&self.svm, &self.scores[0], eta, u)
        return hinge(&self.svm, &self.scores[0], label)
