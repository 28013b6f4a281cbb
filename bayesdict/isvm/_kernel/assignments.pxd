cimport cython
from numpy.random cimport bitgen_t

from bayesdict.isvm._kernel.clusters cimport Clusters
from bayesdict.isvm.conditionals cimport Svm


@cython.final
cdef class AssignmentStep:
    cdef Clusters clusters
    cdef Svm* svm
    cdef Py_ssize_t n_offers  # 0 for two classes, whose new cluster has a closed form.
    cdef double[:, ::1] offers  # The scores that each offer gives the row in hand.
    cdef bint is_collapsed  # Whether μ is integrated out.
    cdef double[::1] no_rows, prior_predictive  # An empty cluster's sum, and its predictive.

    cdef int draw_all(self, double alpha, bitgen_t* rng) except -1 nogil
    cdef int draw(self, Py_ssize_t i, double alpha, bitgen_t* rng) except -1 nogil
    cdef void move_row(self, Py_ssize_t i, Py_ssize_t k, int change) noexcept nogil
    cdef void weigh_clusters(self, Py_ssize_t i) noexcept nogil
    cdef Py_ssize_t weigh_new_cluster(self, Py_ssize_t i, double q, double alpha) noexcept nogil
    cdef Py_ssize_t choose(
        self, Py_ssize_t i, Py_ssize_t old, Py_ssize_t n_options, double uniform
    ) noexcept nogil
    cdef void add_loss(self, Py_ssize_t i, Py_ssize_t k) noexcept nogil
    cdef Py_ssize_t open_cluster(
        self, Py_ssize_t i, double q, Py_ssize_t offer, bitgen_t* rng
    ) except -1 nogil
