cimport cython
from numpy.random cimport bitgen_t

from bayesdict.isvm.conditionals cimport Svm, hinge_loss_of, logit_loss_of, set_class_scores
from bayesdict.isvm.families cimport Gate, energy


cdef Gate gate_of(family, Py_ssize_t width, double variance) except *


@cython.final
cdef class Clusters:
    cdef object family
    cdef Gate gate
    cdef Svm svm
    cdef bint is_logit  # Only dpMNL's split-merge moves set it.
    cdef const double[:, ::1] X, U
    cdef const Py_ssize_t[::1] labels
    cdef Py_ssize_t[::1] z
    cdef Py_ssize_t n_rows, count
    # One row for each cluster, with room to grow.
    cdef Py_ssize_t[::1] sizes
    cdef double[:, ::1] mu, eta
    cdef double[::1] log_sizes
    # Filled by `refresh`: μ's natural parameter and log-normaliser.
    cdef double[:, ::1] theta
    cdef double[::1] log_normalisers
    # Filled by `sum_rows` and `predict_from`, for the steps with μ integrated out.
    cdef double[:, ::1] totals, predictives
    # Filled by `group`.
    cdef double[:, ::1] grouped_U
    cdef Py_ssize_t[::1] starts, grouped_rows, grouped_labels
    cdef double[::1] options  # Scratch: a number for each cluster, and a few more.
    cdef double[::1] scores  # Scratch: a number for each class.

    cdef _reserve(self, Py_ssize_t capacity)
    cdef write_to(self, state)
    cdef void group(self) noexcept nogil
    cdef void sum_rows(self) noexcept nogil
    cdef void draw_means(self, bitgen_t* rng) noexcept nogil
    cdef void refresh(self, Py_ssize_t k) noexcept nogil
    cdef void predict_from(self, Py_ssize_t k) noexcept nogil
    cdef double within_squares(self) noexcept nogil
    cdef void resize(self, Py_ssize_t k, Py_ssize_t change) noexcept nogil
    cdef Py_ssize_t add(self) except -1 nogil
    cdef void remove(self, Py_ssize_t k) noexcept nogil

    cdef inline double energy_at(self, Py_ssize_t k, const double* x) noexcept nogil:
        return energy(&self.gate, x, &self.theta[k, 0], self.log_normalisers[k])

    cdef inline double loss(
        self, const double* eta, const double* u, Py_ssize_t label
    ) noexcept nogil:
        set_class_scores(&self.svm, &self.scores[0], eta, u)
        if self.is_logit:
            return logit_loss_of(&self.svm, &self.scores[0], label)
        return hinge_loss_of(&self.svm, &self.scores[0], label)

    cdef inline double loss_at(self, Py_ssize_t k, Py_ssize_t i) noexcept nogil:
        return self.loss(&self.eta[k, 0], &self.U[i, 0], self.labels[i])
