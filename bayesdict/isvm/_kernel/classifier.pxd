cimport cython
from numpy.random cimport bitgen_t

from bayesdict.isvm._kernel.clusters cimport Clusters
from bayesdict.isvm.conditionals cimport BinaryProblem, Svm


@cython.final
cdef class ClassifierLaw:
    cdef Svm svm
    cdef Py_ssize_t most_members, count
    cdef const double* U
    cdef double work_done
    cdef double[::1] gram, matrix, root, mean, normals, scratch

    cdef int set_rows(self, const double* U, Py_ssize_t count) except -1 nogil
    cdef int draw(
        self, double* eta, const BinaryProblem* problems, const double* omega, bitgen_t* rng
    ) except -1 nogil
    cdef int condition_on(self, const BinaryProblem* problems, const double* omega) except -1 nogil
    cdef int from_members(
        self, double* eta, const BinaryProblem* problems, const double* omega
    ) except -1 nogil


@cython.final
cdef class ClassifierStep:
    cdef Clusters clusters
    cdef ClassifierLaw law
    # For each row of the cluster in hand.
    cdef double[:, ::1] scores, problems
    cdef double[::1] omega, new_scores

    cdef int draw_all(self, bitgen_t* rng) except -1 nogil
    cdef int draw(self, Py_ssize_t k, bitgen_t* rng) except -1 nogil
