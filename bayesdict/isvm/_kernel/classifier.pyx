"""The conditional of one weight vector, solved among the columns or among the members."""

import numpy as np

from bayesdict.core.noise import CHUNK_ROWS

cimport cython
from libc.string cimport memcpy, memset
from numpy.random.c_distributions cimport random_standard_normal_fill
from scipy.linalg.cython_blas cimport dsyrk

from bayesdict.core.draws cimport draw_multivariate_normal
from bayesdict.core.linalg cimport cholesky, set_scaled_identity, solve
from bayesdict.core.pace cimport spend
from bayesdict.isvm.conditionals cimport add_to_classifier_law, set_from_members, svm_of


@cython.final
cdef class ClassifierLaw:
    """For clusters of up to `n_rows` rows. Up to `most_members`, no matrix is width × width."""

    def __init__(self, prior, Py_ssize_t width, Py_ssize_t n_rows, Py_ssize_t most_members):
        self.svm, self.most_members = svm_of(prior, 2, width), most_members
        few, all_are_few = min(n_rows, most_members), 0 < n_rows <= most_members
        side = few if all_are_few else max(width, few)
        self.matrix, self.root = np.empty(side * side), np.empty(side * side)
        self.gram, self.normals = np.empty(few * few), np.zeros(width + few)
        self.mean = np.empty(side)
        self.scratch = np.empty(0 if all_are_few else CHUNK_ROWS * (width + 1))

    cdef int take(self, const double* U, Py_ssize_t count) except -1 nogil:
        """Turn to the cluster with these rows. All its classes share their Gram matrix."""
        cdef int n = count, width = self.svm.width, n_columns, first = 0
        cdef double one = 1, kept
        self.U, self.count = U, count
        while 0 < count <= self.most_members and first < width:  # In parts, for Ctrl-C.
            n_columns, kept = min(1024, width - first), first > 0
            dsyrk("L", "T", &n, &n_columns, &one, <double*> U + first, &width, &kept,
                  &self.gram[0], &n)
            spend(&self.spent, n_columns / 2.0 * n * n)
            first += n_columns
        return 0

    cdef int draw(
        self, double* eta, const Target* targets, const double* omega, bitgen_t* rng
    ) except -1 nogil:
        """Set η to a draw. A law that is never given an `rng` gives the mean."""
        cdef Py_ssize_t width = self.svm.width
        if self.count <= self.most_members:
            if rng:
                random_standard_normal_fill(rng, width + self.count, &self.normals[0])
            return self.perturb(eta, targets, omega)
        self.condition_on(targets, omega)
        if rng:
            draw_multivariate_normal(eta, &self.mean[0], &self.root[0], width, rng)
        else:
            memcpy(eta, &self.mean[0], width * sizeof(double))
        return 0

    cdef int condition_on(self, const Target* targets, const double* omega) except -1 nogil:
        """Set `matrix` to the precision, `root` to its Cholesky factor, and `mean`."""
        cdef Py_ssize_t n, first = 0, width = self.svm.width
        set_scaled_identity(&self.matrix[0], width, 1 / (self.svm.nu * self.svm.nu))
        memset(&self.mean[0], 0, width * sizeof(double))
        while first < self.count:
            n = min(self.scratch.shape[0] // (width + 1), self.count - first)
            add_to_classifier_law(
                &self.svm, &self.matrix[0], &self.mean[0], self.U + first * width,
                targets + first, omega + first, n, &self.scratch[0],
            )
            spend(&self.spent, n * (width + 10.0) * width)
            first += n
        cholesky(&self.root[0], &self.matrix[0], width)
        solve(&self.mean[0], &self.root[0], width)
        return spend(&self.spent, (<double> width) ** 3 / 6)

    cdef int perturb(self, double* eta, const Target* targets, const double* omega) except -1 nogil:
        """Set η to the draw that `normals` make."""
        cdef double count = self.count
        set_from_members(
            &self.svm, eta, self.U, &self.gram[0], targets, omega, self.count, &self.normals[0],
            &self.matrix[0], &self.root[0], &self.mean[0],
        )
        return spend(&self.spent, count ** 3 / 6 + (count + 10) * self.svm.width)
