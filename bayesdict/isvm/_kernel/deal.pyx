"""What both split-merge moves share: dealing rows to two halves, and changing the clusters."""

import numpy as np

cimport cython
from libc.math cimport exp, fabs
from libc.string cimport memcpy, memset
from numpy.random.c_distributions cimport random_interval

from bayesdict.core.draws cimport draw_uniform
from bayesdict.core.products cimport log_of, multiply
from bayesdict.core.vectors cimport add_scaled
from bayesdict.isvm.conditionals cimport allocation_law, gate_ratio_of
from bayesdict.isvm.families cimport predictive_size, set_predictive


@cython.final
cdef class Deal:
    """The two halves of one proposal. The clusters' totals must be up to date, and stay so."""

    def __init__(self, Clusters clusters):
        n = clusters.n_rows
        self.clusters = clusters
        self.order = np.empty(n, dtype=np.intp)
        self.rows = np.empty(n + 1, dtype=np.intp)
        self.members = np.empty((2, n), dtype=np.intp)
        self.totals = np.empty((3, clusters.gate.width))  # The third is scratch.
        self.predictives = np.empty((2, predictive_size(&clusters.gate)))
        self.halves[0] = Block(0, &self.totals[0, 0], &self.predictives[0, 0])
        self.halves[1] = Block(0, &self.totals[1, 0], &self.predictives[1, 0])

    cdef void shuffle(self, bitgen_t* rng) noexcept nogil:
        """Draw the order in which this sweep deals, as NumPy's ``permutation`` would."""
        cdef Py_ssize_t i, other
        for i in range(self.clusters.n_rows):
            self.order[i] = i
        for i in range(self.clusters.n_rows - 1, 0, -1):
            other = random_interval(rng, i)
            self.order[i], self.order[other] = self.order[other], self.order[i]

    cdef void begin(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        """Start a half with each anchor, and list their clusters' other rows."""
        cdef Py_ssize_t place, row, side
        cdef const Py_ssize_t* z = &self.clusters.z[0]
        cdef const Py_ssize_t* order = &self.order[0]
        cdef Py_ssize_t* rows = &self.rows[0]
        cdef Py_ssize_t k_i = z[i]
        cdef Py_ssize_t k_j = z[j]
        cdef Py_ssize_t count = 2
        rows[0] = i
        rows[1] = j
        for place in range(self.clusters.n_rows):
            row = order[place]
            rows[count] = row  # Kept only if it counts. A branch here would often be mispredicted.
            count += ((z[row] == k_i) | (z[row] == k_j)) & (row != i) & (row != j)
        self.count = count
        self.is_split = k_i == k_j
        self.q = LogProduct(0, 1)
        for side in range(2):
            self.halves[side].count = 0
            memset(self.halves[side].total, 0, self.totals.strides[0])
            self.append(side, rows[side])

    cdef void deal(self, Py_ssize_t i, double label_odds, bitgen_t* rng) noexcept nogil:
        """A split deals row i at random. A merge sends it to the cluster that it is in."""
        cdef const double* x = &self.clusters.X[i, 0]
        cdef double log_odds = allocation_law(
            &self.clusters.gate, x, &self.halves[0], &self.halves[1], label_odds
        )
        cdef double lesser_odds = exp(-fabs(log_odds))
        cdef Py_ssize_t side
        if self.is_split:
            side = draw_uniform(rng) * (1 + lesser_odds) < (1 if log_odds > 0 else lesser_odds)
        else:
            side = self.clusters.z[i] == self.clusters.z[self.rows[1]]
        multiply(&self.q, 1 / (1 + lesser_odds))
        if side != (log_odds > 0):
            self.q.log_so_far -= fabs(log_odds)
        self.append(side, i)

    cdef void append(self, Py_ssize_t side, Py_ssize_t i) noexcept nogil:
        cdef Block* half = &self.halves[side]
        self.members[side, <Py_ssize_t> half.count] = i
        half.count += 1
        add_scaled(half.total, self.clusters.gate.width, &self.clusters.X[i, 0], 1)
        set_predictive(&self.clusters.gate, half.predictive, half.count, half.total)

    cdef double gate_ratio(self, double alpha) noexcept nogil:
        """ln R₁ of the finished deal."""
        return gate_ratio_of(
            &self.clusters.gate, &self.halves[0], &self.halves[1], log_of(&self.q), alpha,
            &self.totals[2, 0],
        )

    cdef double least_gate_ratio(self, Py_ssize_t k_i, Py_ssize_t k_j, double alpha) noexcept nogil:
        """ln R₁ of two clusters if Q were 1, which needs no deal."""
        cdef Block first = Block(self.clusters.sizes[k_i], &self.clusters.totals[k_i, 0], NULL)
        cdef Block second = Block(self.clusters.sizes[k_j], &self.clusters.totals[k_j, 0], NULL)
        return gate_ratio_of(&self.clusters.gate, &first, &second, 0, alpha, &self.totals[2, 0])

    cdef double loss(self, Py_ssize_t side, const double* eta) noexcept nogil:
        """A half's total hinge loss under this classifier."""
        cdef Py_ssize_t place, i
        cdef double total = 0
        for place in range(<Py_ssize_t> self.halves[side].count):
            i = self.members[side, place]
            total += self.clusters.loss(eta, &self.clusters.U[i, 0], self.clusters.labels[i])
        return total

    cdef int split(self, Py_ssize_t leaving, const double* eta) except -1 nogil:
        """Move one half to a new cluster with this classifier."""
        cdef Py_ssize_t place
        cdef Py_ssize_t count = <Py_ssize_t> self.halves[leaving].count
        cdef Py_ssize_t old = self.clusters.z[self.rows[0]]
        cdef Py_ssize_t new = self.clusters.add()
        cdef size_t total_bytes = self.totals.strides[0]
        for place in range(count):
            self.clusters.z[self.members[leaving, place]] = new
        self.clusters.resize(old, -count)
        self.clusters.resize(new, count)
        memcpy(&self.clusters.totals[old, 0], self.halves[1 - leaving].total, total_bytes)
        memcpy(&self.clusters.totals[new, 0], self.halves[leaving].total, total_bytes)
        memcpy(&self.clusters.eta[new, 0], eta, self.clusters.eta.strides[0])
        return 0

    cdef void merge(self, Py_ssize_t leaving) noexcept nogil:
        """Move one half to the other's cluster, and delete its own."""
        cdef Py_ssize_t place
        cdef Py_ssize_t count = <Py_ssize_t> self.halves[leaving].count
        cdef Py_ssize_t old = self.clusters.z[self.rows[leaving]]
        cdef Py_ssize_t kept = self.clusters.z[self.rows[1 - leaving]]
        cdef Py_ssize_t width = self.clusters.gate.width
        for place in range(count):
            self.clusters.z[self.members[leaving, place]] = kept
        self.clusters.resize(kept, count)
        add_scaled(&self.clusters.totals[kept, 0], width, self.halves[leaving].total, 1)
        self.clusters.remove(old)
