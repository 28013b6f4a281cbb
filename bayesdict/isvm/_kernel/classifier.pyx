"""The step for ω and η, with the matrices of η's conditional."""

import numpy as np

from bayesdict.core.noise import CHUNK_ROWS
from bayesdict.isvm import wide

cimport cython
from libc.string cimport memcpy, memset
from numpy.random.c_distributions cimport random_standard_normal_fill
from scipy.linalg.cython_blas cimport dsyrk

from bayesdict.core.draws cimport draw_multivariate_normal
from bayesdict.core.interrupts cimport check_interrupt_after
from bayesdict.core.linalg cimport cholesky, dot_rows, set_scaled_identity, solve
from bayesdict.core.vectors cimport dot_all_pairs
from bayesdict.isvm.conditionals cimport (
    add_to_cluster_classifier_law,
    augmentation_law,
    binary_problem_of,
    draw_reciprocal_inverse_gaussian,
    set_class_scores,
    set_classifier_from_members,
    svm_of,
)


@cython.final
cdef class ClassifierStep:
    """Draws each cluster's classifier, as ``reference._draw_classifiers`` does."""

    def __init__(self, Clusters clusters, prior):
        n = clusters.n_rows
        few = wide.most_members(np.asarray(clusters.U), prior.c, prior.nu)
        self.clusters = clusters
        self.law = ClassifierLaw(prior, clusters.svm.width, n, few)
        self.scores = np.empty((n, clusters.svm.n_classes))
        self.problems = np.empty((n, 2))
        self.omega = np.empty(n)
        self.new_scores = np.empty(n)

    cdef int draw_all(self, bitgen_t* rng) except -1 nogil:
        cdef Py_ssize_t k
        self.clusters.group()
        for k in range(self.clusters.count):
            self.draw(k, rng)
        return 0

    cdef int draw(self, Py_ssize_t k, bitgen_t* rng) except -1 nogil:
        """Class by class: the rows' ω, then at once that class's weights."""
        cdef Svm* svm = &self.clusters.svm
        cdef Py_ssize_t i, j
        cdef Py_ssize_t first_free = svm.n_classes - svm.n_scores
        cdef Py_ssize_t first_row = self.clusters.starts[k]
        cdef Py_ssize_t count = self.clusters.sizes[k]
        cdef const double* U = &self.clusters.grouped_U[first_row, 0]
        cdef const Py_ssize_t* labels = &self.clusters.grouped_labels[first_row]
        cdef BinaryProblem* problems = <BinaryProblem*> &self.problems[0, 0]
        cdef double* eta = &self.clusters.eta[k, 0]
        cdef double* weights
        cdef double slack
        if svm.n_classes == 2:
            for i in range(count):
                set_class_scores(svm, &self.scores[i, 0], eta, U + i * svm.width)
        else:
            dot_all_pairs(&self.scores[0, 0], U, count, eta, svm.n_scores, svm.width)
        self.law.set_rows(U, count)
        for j in range(first_free, svm.n_classes):
            for i in range(count):
                problems[i] = binary_problem_of(svm, j, &self.scores[i, 0], labels[i])
                slack = problems[i].margin - problems[i].sign * self.scores[i, j]
                self.omega[i] = draw_reciprocal_inverse_gaussian(augmentation_law(svm, slack), rng)
            weights = eta + (j - first_free) * svm.width
            self.law.draw(weights, problems, &self.omega[0], rng)
            if j + 1 < svm.n_classes:  # The next class's rivals include this one.
                dot_rows(&self.new_scores[0], U, count, weights, svm.width)
                for i in range(count):
                    self.scores[i, j] = self.new_scores[i]
        return 0


@cython.final
cdef class ClassifierLaw:
    """The conditional of one weight vector, for clusters of up to `n_rows` rows.

    Up to `most_members` rows it is solved among the members, and no matrix is width × width.
    """

    def __init__(self, prior, Py_ssize_t width, Py_ssize_t n_rows, Py_ssize_t most_members):
        self.svm = svm_of(prior, 2, width)
        self.most_members = most_members
        few = min(n_rows, most_members)
        if 0 < n_rows <= most_members:
            side = few
            self.scratch = np.empty(0)
        else:
            side = max(width, few)
            self.scratch = np.empty(CHUNK_ROWS * (width + 1))
        self.matrix = np.empty(side * side)
        self.root = np.empty(side * side)
        self.mean = np.empty(side)
        self.gram = np.empty(few * few)
        self.normals = np.zeros(width + few)

    cdef int set_rows(self, const double* U, Py_ssize_t count) except -1 nogil:
        """Turn to the cluster with these rows. All its classes share their Gram matrix."""
        cdef int n = count
        cdef int width = self.svm.width
        cdef int first = 0
        cdef int n_columns
        cdef double one = 1
        cdef double kept = 0
        self.U = U
        self.count = count
        while 0 < count <= self.most_members and first < width:  # In parts, for Ctrl-C.
            n_columns = min(1024, width - first)
            dsyrk("L", "T", &n, &n_columns, &one, <double*> U + first, &width, &kept,
                  &self.gram[0], &n)
            check_interrupt_after(&self.work_done, n_columns / 2.0 * n * n)
            first += n_columns
            kept = 1
        return 0

    cdef int draw(
        self, double* eta, const BinaryProblem* problems, const double* omega, bitgen_t* rng
    ) except -1 nogil:
        """Set η to a draw. A law that is never given an `rng` gives the mean."""
        cdef Py_ssize_t width = self.svm.width
        if self.count <= self.most_members:
            if rng:
                random_standard_normal_fill(rng, width + self.count, &self.normals[0])
            return self.from_members(eta, problems, omega)
        self.condition_on(problems, omega)
        if rng:
            draw_multivariate_normal(eta, &self.mean[0], &self.root[0], width, rng)
        else:
            memcpy(eta, &self.mean[0], width * sizeof(double))
        return 0

    cdef int condition_on(self, const BinaryProblem* problems, const double* omega) except -1 nogil:
        """Set `matrix` to the precision, `root` to its Cholesky factor, and `mean`."""
        cdef Py_ssize_t width = self.svm.width
        cdef Py_ssize_t chunk_rows = self.scratch.shape[0] // (width + 1)
        cdef Py_ssize_t first = 0
        cdef Py_ssize_t n
        set_scaled_identity(&self.matrix[0], width, 1 / (self.svm.nu * self.svm.nu))
        memset(&self.mean[0], 0, width * sizeof(double))
        while first < self.count:
            n = min(chunk_rows, self.count - first)
            add_to_cluster_classifier_law(
                &self.svm, &self.matrix[0], &self.mean[0], self.U + first * width,
                problems + first, omega + first, n, &self.scratch[0],
            )
            check_interrupt_after(&self.work_done, n * (width + 10.0) * width)
            first += n
        cholesky(&self.root[0], &self.matrix[0], width)
        solve(&self.mean[0], &self.root[0], width)
        return check_interrupt_after(&self.work_done, (<double> width) ** 3 / 6)

    cdef int from_members(
        self, double* eta, const BinaryProblem* problems, const double* omega
    ) except -1 nogil:
        """Set η to the draw that `normals` make."""
        cdef double count = self.count
        cdef double operations = count ** 3 / 6 + (count + 10) * self.svm.width
        set_classifier_from_members(
            &self.svm, eta, self.U, &self.gram[0], problems, omega, self.count, &self.normals[0],
            &self.matrix[0], &self.root[0], &self.mean[0],
        )
        return check_interrupt_after(&self.work_done, operations)
