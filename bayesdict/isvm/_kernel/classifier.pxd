cimport cython
from numpy.random cimport bitgen_t

from bayesdict.isvm.conditionals cimport Svm, Target


@cython.final
cdef class ClassifierLaw:
    cdef Svm svm
    cdef Py_ssize_t most_members, count
    cdef const double* U
    cdef double spent
    cdef double[::1] gram, matrix, root, mean, normals, scratch

    cdef int take(self, const double* U, Py_ssize_t count) except -1 nogil
    cdef int draw(
        self, double* eta, const Target* targets, const double* omega, bitgen_t* rng
    ) except -1 nogil
    cdef int condition_on(self, const Target* targets, const double* omega) except -1 nogil
    cdef int perturb(self, double* eta, const Target* targets, const double* omega) except -1 nogil
