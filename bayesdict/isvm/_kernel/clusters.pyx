"""Working storage that the Gibbs sweep and M2DPM share."""

import numpy as np

from bayesdict.core.checks import as_floats, as_indices
from bayesdict.isvm import families
from bayesdict.isvm.diagonal import Diagonal
from bayesdict.isvm.model import N_OFFERS

cimport cython
from libc.math cimport log
from libc.string cimport memcpy, memmove, memset

from bayesdict.core.vectors cimport add_scaled
from bayesdict.isvm.conditionals cimport assignment_log_weight, svm_of
from bayesdict.isvm.diagonal_gate cimport DiagonalPrior
from bayesdict.isvm.families cimport (
    Kind,
    draw_cluster_mean,
    log_base,
    predictive_size,
    set_natural_parameter,
    set_predictive,
)

# In the order of the enum in families.pxd.
KINDS = (families.Gaussian, families.Poisson, families.Bernoulli, families.Exponential,
         families.Multinomial, Diagonal)


cdef Gate gate_of(family, Py_ssize_t width, double variance) except *:
    """The C view of a family, valid while the caller holds the family."""
    if type(family) not in KINDS:
        raise ValueError(f"The compiled code knows only the built-in families; got {family!r}.")
    family.check_fits(width, variance)
    cdef const double[::1] A = family.A
    cdef const double[::1] B = family.B
    cdef int kind = KINDS.index(type(family))
    has_one_B = (family.B == B[0]).all()
    cdef DiagonalPrior diagonal = DiagonalPrior(0, NULL, NULL, 0, 0)
    if type(family) is Diagonal:
        diagonal = DiagonalPrior(len(A), &A[0], &B[0], family.shape, family.weight)
    return Gate(<Kind> kind, width, &A[0], &B[0], variance, has_one_B, diagonal)


@cython.final
cdef class Clusters:
    """A partition of the data with its parameters, in arrays that can grow and shrink."""

    def __init__(self, state, data, prior, double variance):
        state.check(data)
        self.family = prior.family
        self.X = data.X
        self.z = state.z
        self.n_rows = len(data.X)
        self.count = len(state.mu)
        self.U = as_floats("data.U", data.U, self.n_rows, None)
        self.labels = as_indices("data.labels", data.labels, self.n_rows, data.n_classes)
        self.gate = gate_of(self.family, self.X.shape[1], variance)
        self.svm = svm_of(prior, data.n_classes, self.U.shape[1])
        self.is_logit = getattr(prior, "is_logit", False)
        self.scores = np.empty(data.n_classes)
        self.grouped_U = np.empty((self.n_rows, self.svm.width))
        self.grouped_rows = np.empty(self.n_rows, dtype=np.intp)
        self.grouped_labels = np.empty(self.n_rows, dtype=np.intp)
        self.sizes = np.bincount(state.z)
        self.mu = state.mu
        self.eta = state.eta.reshape(self.count, -1)
        self.totals = np.empty((self.count, self.gate.width))
        self.predictives = np.empty((self.count, predictive_size(&self.gate)))
        self._reserve(self.count + 8)

    cdef _reserve(self, Py_ssize_t capacity):
        """Move the clusters to arrays with room for so many."""
        cdef Py_ssize_t k
        cdef Py_ssize_t count = self.count
        self.sizes = with_room(self.sizes, count, capacity)
        self.mu = with_room(self.mu, count, capacity)
        self.eta = with_room(self.eta, count, capacity)
        self.totals = with_room(self.totals, count, capacity)
        self.predictives = with_room(self.predictives, count, capacity)
        self.theta = np.empty((capacity, self.gate.width))
        self.starts = np.empty(capacity, dtype=np.intp)
        self.log_normalisers = np.empty(capacity)
        self.log_sizes = np.empty(capacity)
        self.options = np.empty(capacity + N_OFFERS)
        for k in range(count):
            self.refresh(k)
            self.resize(k, 0)

    cdef write_to(self, state):
        state.mu = self.mu.base[:self.count].copy()
        state.eta = self.eta.base[:self.count].reshape(self.count, self.svm.n_scores, -1).copy()

    cdef void group(self) noexcept nogil:
        """Copy the rows cluster by cluster, so that those of cluster k begin at starts[k]."""
        cdef Py_ssize_t i, k
        cdef Py_ssize_t place = 0
        for k in range(self.count):
            place += self.sizes[k]
            self.starts[k] = place
        for i in range(self.n_rows - 1, -1, -1):
            self.starts[self.z[i]] -= 1
            place = self.starts[self.z[i]]
            self.grouped_rows[place] = i
            self.grouped_labels[place] = self.labels[i]
            memcpy(&self.grouped_U[place, 0], &self.U[i, 0], self.svm.width * sizeof(double))

    cdef void sum_rows(self) noexcept nogil:
        """Set totals[k] to the sum of cluster k's rows."""
        cdef Py_ssize_t i
        memset(&self.totals[0, 0], 0, self.count * self.gate.width * sizeof(double))
        for i in range(self.n_rows):
            add_scaled(&self.totals[self.z[i], 0], self.gate.width, &self.X[i, 0], 1)

    cdef void draw_means(self, bitgen_t* rng) noexcept nogil:
        """Draw every μ, given its cluster's rows."""
        cdef Py_ssize_t k
        self.sum_rows()
        for k in range(self.count):
            draw_cluster_mean(&self.gate, &self.mu[k, 0], self.sizes[k], &self.totals[k, 0], rng)
            self.refresh(k)

    cdef void refresh(self, Py_ssize_t k) noexcept nogil:
        """To be called whenever μ_k changes."""
        self.log_normalisers[k] = set_natural_parameter(
            &self.gate, &self.mu[k, 0], &self.theta[k, 0]
        )

    cdef void predict_from(self, Py_ssize_t k) noexcept nogil:
        """With μ integrated out, to be called whenever cluster k's rows change."""
        set_predictive(&self.gate, &self.predictives[k, 0], self.sizes[k], &self.totals[k, 0])

    cdef double within_squares(self) noexcept nogil:
        """The rows' squared distances from their clusters' averages, given the totals."""
        cdef Py_ssize_t i, j, k
        cdef double share, gap
        cdef double squares = 0
        for i in range(self.n_rows):
            k = self.z[i]
            share = 1.0 / self.sizes[k]
            for j in range(self.gate.width):
                gap = self.X[i, j] - share * self.totals[k, j]
                squares += gap * gap
        return squares

    cdef void resize(self, Py_ssize_t k, Py_ssize_t change) noexcept nogil:
        self.sizes[k] += change
        self.log_sizes[k] = log(self.sizes[k])

    cdef Py_ssize_t add(self) except -1 nogil:
        """Append an empty cluster. Pointers into the arrays do not survive this."""
        if self.count == self.sizes.shape[0]:
            with gil:
                self._reserve(2 * self.count)
        self.sizes[self.count] = 0
        memset(&self.totals[self.count, 0], 0, self.totals.strides[0])
        self.count += 1
        return self.count - 1

    cdef void remove(self, Py_ssize_t k) noexcept nogil:
        """Delete cluster k, and renumber those after it."""
        cdef Py_ssize_t i
        self.count -= 1
        for i in range(k, self.count):
            self.sizes[i] = self.sizes[i + 1]
            self.log_sizes[i] = self.log_sizes[i + 1]
            self.log_normalisers[i] = self.log_normalisers[i + 1]
        close_gap(self.mu, k, self.count)
        close_gap(self.theta, k, self.count)
        close_gap(self.eta, k, self.count)
        close_gap(self.totals, k, self.count)
        close_gap(self.predictives, k, self.count)
        for i in range(self.n_rows):
            self.z[i] -= self.z[i] > k


cdef with_room(rows, Py_ssize_t count, Py_ssize_t capacity):
    old = np.asarray(rows)
    new = np.zeros((capacity, *old.shape[1:]), dtype=old.dtype)
    new[:count] = old[:count]
    return new


cdef inline void close_gap(double[:, ::1] rows, Py_ssize_t gap, Py_ssize_t count) noexcept nogil:
    memmove(&rows[gap, 0], &rows[gap + 1, 0], (count - gap) * rows.shape[1] * sizeof(double))


def log_row_factors(state, data, prior):
    """The logarithm of every row's gate and φ. With model.log_prior it makes the log joint."""
    cdef Clusters clusters = Clusters(state, data, prior, state.variance)
    cdef Py_ssize_t i, k
    cdef const double* x
    cdef double log_gate
    cdef double total = 0
    with nogil:
        for i in range(clusters.n_rows):
            k = clusters.z[i]
            x = &clusters.X[i, 0]
            log_gate = log_base(&clusters.gate, x)
            log_gate -= clusters.energy_at(k, x) / clusters.gate.variance
            total += assignment_log_weight(&clusters.svm, 0, log_gate, clusters.loss_at(k, i))
    return total
