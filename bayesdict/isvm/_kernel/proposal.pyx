"""The split-merge move's proposal for η: Laplace's approximation under a smoothed hinge."""

import numpy as np

from bayesdict.core.noise import CHUNK_ROWS
from bayesdict.isvm import model
from bayesdict.isvm.wide import Span

cimport cython
from libc.math cimport exp, fabs, log, sqrt
from libc.string cimport memcpy
from numpy.random.c_distributions cimport random_standard_normal_fill

from bayesdict.core.draws cimport draw_multivariate_normal
from bayesdict.core.linalg cimport (
    add_rows_weighted,
    add_weighted_squares,
    cholesky,
    set_scaled_identity,
    solve,
)
from bayesdict.core.pace cimport spend
from bayesdict.core.vectors cimport short_dot
from bayesdict.isvm.conditionals cimport best_rival, score, svm_of

cdef int NEWTON_STEPS = model.NEWTON_STEPS, HALVINGS = model.HALVINGS
cdef double NEWTON_TOLERANCE = model.NEWTON_TOLERANCE


cdef inline double smoothing(Py_ssize_t count) noexcept nogil:
    """τ, which shrinks as the posterior narrows: :eq:`isvm-proposal`."""
    return 1 / sqrt(sqrt(count))


@cython.final
cdef class Proposal:
    """A Gaussian over a cluster's flattened η, for up to `capacity` rows."""

    def __init__(self, prior, n_classes, width, capacity, turns):
        n_axes = min(width, capacity) if turns else width
        self.svm, self.full_width, self.turns = svm_of(prior, n_classes, n_axes), width, turns
        self.size = size = self.svm.n_scores * n_axes
        self.mean, self.gradient, self.step, self.trial = np.empty((4, size))
        self.precision, self.root = np.empty((2, size * size))
        self.chances = np.empty((capacity, n_classes))
        self.weights, self.scratch = np.empty(CHUNK_ROWS), np.empty(CHUNK_ROWS * n_axes)

    cdef int fit_in_span(
        self, const double* U, const Py_ssize_t* labels, Py_ssize_t count
    ) except -1 nogil:
        """Outside the span of these rows, the proposal is the prior: :eq:`isvm-span`."""
        cdef const double[:, ::1] rows
        self.svm.width = self.full_width
        if self.turns and count < self.full_width:
            with gil:
                block = np.asarray(<const double[:count, :self.full_width]> U)
                self.span = Span(block, self.svm.n_scores)
                rows = self.span.rows
            U, self.svm.width = &rows[0, 0], count
        self.size = self.svm.n_scores * self.svm.width
        return self.fit(U, labels, count)

    cdef int set_to_mean(self, double* eta) except -1 nogil:
        return self.leave_span(eta, &self.mean[0], NULL)

    cdef int draw(self, double* eta, bitgen_t* rng) except -1 nogil:
        draw_multivariate_normal(&self.trial[0], &self.mean[0], &self.root[0], self.size, rng)
        return self.leave_span(eta, &self.trial[0], rng)

    cdef int leave_span(self, double* eta, const double* inside, bitgen_t* rng) except -1 nogil:
        """Set η from its coordinates in the span. The others are prior draws, or without rng 0."""
        cdef double[:, ::1] outside, weights
        cdef Py_ssize_t n_scores = self.svm.n_scores
        if self.svm.width < self.full_width:
            with gil:
                outside = np.zeros((n_scores, self.span.n_left_out))
                if rng:
                    random_standard_normal_fill(rng, n_scores * outside.shape[1], &outside[0, 0])
                coordinates = np.asarray(<const double[:n_scores, :self.svm.width]> inside)
                weights = self.span.weights(coordinates, self.svm.nu * outside.base)
            inside = &weights[0, 0]
        memcpy(eta, inside, n_scores * self.full_width * sizeof(double))
        return 0

    cdef double log_prior_over_proposal(self, const double* eta) except? -1 nogil:
        cdef const double[:, ::1] inside
        cdef Py_ssize_t a, size = self.size, n_scores = self.svm.n_scores
        cdef double white, nu = self.svm.nu
        if self.svm.width < self.full_width:
            with gil:
                weights = np.asarray(<const double[:n_scores, :self.full_width]> eta)
                inside = self.span.inside(weights)
            eta = &inside[0, 0]
        cdef double total = -size * log(nu) - short_dot(eta, eta, size) / (2 * nu * nu)
        for a in range(size):
            self.step[a] = eta[a] - self.mean[a]
        for a in range(size):
            white = short_dot(&self.root[a * size + a], &self.step[a], size - a)
            total -= log(self.root[a * size + a]) - white * white / 2
        return total

    cdef int fit(self, const double* U, const Py_ssize_t* labels, Py_ssize_t count) except -1 nogil:
        """Newton's method from η = 0, halving each step until the cost falls enough."""
        cdef Py_ssize_t a, size = self.size
        cdef double length, promised, cost, trial_cost = 0
        self.mean[:] = 0
        cost = self.cost(&self.mean[0], U, labels, count)
        for _ in range(NEWTON_STEPS):
            self.differentiate(U, labels, count)
            cholesky(&self.root[0], &self.precision[0], size)
            spend(&self.spent, (<double> size) ** 3 / 6)
            for a in range(size):
                self.step[a] = self.gradient[a]
            solve(&self.step[0], &self.root[0], size)
            promised = short_dot(&self.gradient[0], &self.step[0], size)
            if promised < NEWTON_TOLERANCE:
                break
            length = 2
            for _halving in range(HALVINGS + 1):
                length /= 2
                for a in range(size):
                    self.trial[a] = self.mean[a] - length * self.step[a]
                trial_cost = self.cost(&self.trial[0], U, labels, count)
                if trial_cost <= cost - length * promised / 4:
                    break
            cost = trial_cost
            for a in range(size):
                self.mean[a] = self.trial[a]
        return 0

    cdef double cost(
        self, const double* eta, const double* U, const Py_ssize_t* labels, Py_ssize_t count
    ) noexcept nogil:
        """The smoothed cost of eta. It leaves each row's softmax in `chances`."""
        cdef Py_ssize_t i, j
        cdef double tau = smoothing(count), losses = 0, top, total, gap
        cdef double* row
        for i in range(count):
            row = &self.chances[i, 0]
            score(&self.svm, row, eta, U + i * self.svm.width)
            top, total = best_rival(&self.svm, row, labels[i], -1), 0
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
        cdef Py_ssize_t i, j, k, a, b, n, first, width = self.svm.width, size = self.size
        cdef Py_ssize_t pinned = self.svm.n_classes - self.svm.n_scores
        cdef Py_ssize_t chunk, chunk_rows = self.weights.shape[0]
        cdef double c = self.svm.c, sharpness = 2 * self.svm.c / smoothing(count)
        cdef double* weights = &self.weights[0]
        cdef double* block
        cdef const double* u
        set_scaled_identity(&self.precision[0], size, 1 / self.svm.nu ** 2)
        for a in range(size):
            self.gradient[a] = self.mean[a] / self.svm.nu ** 2
        for chunk in range((count + chunk_rows - 1) // chunk_rows):
            first = chunk * chunk_rows
            n, u = min(chunk_rows, count - first), U + first * width
            for j in range(pinned, self.svm.n_classes):
                for i in range(n):
                    weights[i] = 2 * c * (self.chances[first + i, j] - (labels[first + i] == j))
                add_rows_weighted(&self.gradient[(j - pinned) * width], u, n, weights, width)
                for k in range(j, self.svm.n_classes):
                    for i in range(n):
                        weights[i] = fabs((j == k) - self.chances[first + i, k])
                        weights[i] *= self.chances[first + i, j]
                    block = &self.precision[((j - pinned) * size + k - pinned) * width]
                    add_weighted_squares(
                        block, size, sharpness if j == k else -sharpness, weights, u, n, width,
                        &self.scratch[0],
                    )
                spend(&self.spent, n * (width + 10.0) * size)
        for j in range(self.svm.n_scores):  # Each block is symmetric, and has only its upper half.
            for k in range(j + 1, self.svm.n_scores):
                block = &self.precision[(j * size + k) * width]
                for a in range(width):
                    for b in range(a):
                        block[a * size + b] = block[b * size + a]
        return 0
