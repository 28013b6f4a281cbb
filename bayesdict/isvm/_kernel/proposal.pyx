"""The informed move's proposal for η: Laplace's approximation under a smoothed hinge."""

import numpy as np

from bayesdict.core.noise import CHUNK_ROWS
from bayesdict.isvm import model

cimport cython
from libc.math cimport exp, fabs, log, sqrt

from bayesdict.core.linalg cimport (
    add_rows_weighted,
    add_weighted_squares,
    cholesky,
    set_scaled_identity,
    solve,
)
from bayesdict.core.interrupts cimport check_interrupt_after
from bayesdict.core.vectors cimport short_dot
from bayesdict.isvm.conditionals cimport best_rival, set_class_scores, svm_of

cdef int NEWTON_STEPS = model.NEWTON_STEPS
cdef int HALVINGS = model.HALVINGS
cdef double NEWTON_TOLERANCE = model.NEWTON_TOLERANCE


cdef inline double temperature(Py_ssize_t count) noexcept nogil:
    """τ, which shrinks as the posterior narrows: :eq:`isvm-proposal`."""
    return 1 / sqrt(sqrt(count))


@cython.final
cdef class Proposal:
    """A Gaussian over a cluster's flattened η, for up to `capacity` rows."""

    def __init__(self, prior, n_classes, width, capacity):
        self.svm = svm_of(prior, n_classes, width)
        self.size = size = self.svm.n_scores * width
        self.mean, self.gradient, self.step, self.trial = np.empty((4, size))
        self.precision, self.root = np.empty((2, size * size))
        self.shares = np.empty((capacity, n_classes))
        self.weights = np.empty(CHUNK_ROWS)
        self.scratch = np.empty(CHUNK_ROWS * width)

    cdef int fit(self, const double* U, const Py_ssize_t* labels, Py_ssize_t count) except -1 nogil:
        """Newton's method from η = 0, halving each step until the cost falls enough."""
        cdef Py_ssize_t a
        cdef Py_ssize_t size = self.size
        cdef double length, decrement, cost
        cdef double trial_cost = 0
        self.mean[:] = 0
        cost = self.cost(&self.mean[0], U, labels, count)
        for _ in range(NEWTON_STEPS):
            self.differentiate(U, labels, count)
            cholesky(&self.root[0], &self.precision[0], size)
            check_interrupt_after(&self.work_done, (<double> size) ** 3 / 6)
            for a in range(size):
                self.step[a] = self.gradient[a]
            solve(&self.step[0], &self.root[0], size)
            decrement = short_dot(&self.gradient[0], &self.step[0], size)
            if decrement < NEWTON_TOLERANCE:
                break
            length = 2
            for _halving in range(HALVINGS + 1):
                length /= 2
                for a in range(size):
                    self.trial[a] = self.mean[a] - length * self.step[a]
                trial_cost = self.cost(&self.trial[0], U, labels, count)
                if trial_cost <= cost - length * decrement / 4:
                    break
            cost = trial_cost
            for a in range(size):
                self.mean[a] = self.trial[a]
        return 0

    cdef double cost(
        self, const double* eta, const double* U, const Py_ssize_t* labels, Py_ssize_t count
    ) noexcept nogil:
        """The smoothed cost of eta. It leaves each row's softmax in `shares`."""
        cdef Py_ssize_t i, j
        cdef double tau = temperature(count)
        cdef double losses = 0
        cdef double top, total, gap
        cdef double* row
        for i in range(count):
            row = &self.shares[i, 0]
            set_class_scores(&self.svm, row, eta, U + i * self.svm.width)
            top = best_rival(&self.svm, row, labels[i], -1)
            total = 0
            losses += top - row[labels[i]]
            for j in range(self.svm.n_classes):
                gap = row[j] + self.svm.margin * (j != labels[i]) - top
                row[j] = exp(gap / tau) if gap else 1
                total += row[j]
            losses += tau * log(total)
            for j in range(self.svm.n_classes):
                row[j] /= total
        return short_dot(eta, eta, self.size) / (2 * self.svm.nu ** 2) + 2 * self.svm.c * losses

    cdef int differentiate(
        self, const double* U, const Py_ssize_t* labels, Py_ssize_t count
    ) except -1 nogil:
        """The gradient, and the upper half of the Hessian, where `cost` was last called."""
        cdef Py_ssize_t i, j, k, a, b, n, first, chunk
        cdef Py_ssize_t width = self.svm.width
        cdef Py_ssize_t size = self.size
        cdef Py_ssize_t first_free = self.svm.n_classes - self.svm.n_scores
        cdef Py_ssize_t chunk_rows = self.weights.shape[0]
        cdef double c = self.svm.c
        cdef double curvature = 2 * c / temperature(count)
        cdef double* weights = &self.weights[0]
        cdef double* block
        cdef const double* u
        set_scaled_identity(&self.precision[0], size, 1 / self.svm.nu ** 2)
        for a in range(size):
            self.gradient[a] = self.mean[a] / self.svm.nu ** 2
        for chunk in range((count + chunk_rows - 1) // chunk_rows):
            first = chunk * chunk_rows
            n = min(chunk_rows, count - first)
            u = U + first * width
            for j in range(first_free, self.svm.n_classes):
                for i in range(n):
                    weights[i] = 2 * c * (self.shares[first + i, j] - (labels[first + i] == j))
                add_rows_weighted(&self.gradient[(j - first_free) * width], u, n, weights, width)
                for k in range(j, self.svm.n_classes):
                    for i in range(n):
                        weights[i] = fabs((j == k) - self.shares[first + i, k])
                        weights[i] *= self.shares[first + i, j]
                    block = &self.precision[((j - first_free) * size + k - first_free) * width]
                    add_weighted_squares(
                        block, size, curvature if j == k else -curvature, weights, u, n, width,
                        &self.scratch[0],
                    )
                check_interrupt_after(&self.work_done, n * (width + 10.0) * size)
        for j in range(self.svm.n_scores):  # Each block is symmetric, and has only its upper half.
            for k in range(j + 1, self.svm.n_scores):
                block = &self.precision[(j * size + k) * width]
                for a in range(width):
                    for b in range(a):
                        block[a * size + b] = block[b * size + a]
        return 0
