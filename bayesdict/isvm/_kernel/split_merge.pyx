"""The compiled split-merge move. reference.py has the same steps under the same names."""

import numpy as np

from bayesdict.isvm.wide import span_pays

cimport cython
from libc.math cimport log
from libc.string cimport memcpy, memset
from numpy.random.c_distributions cimport random_interval, random_standard_exponential
from scipy.special.cython_special cimport gammaln

from bayesdict.core.draws cimport draw_bernoulli, draw_uniform
from bayesdict.isvm.conditionals cimport assignment_log_weight, log_add_exp
from bayesdict.isvm.families cimport draw_cluster_mean, log_predictive_of

# The three blocks of a move: the halves around the two anchor rows, and their union.
cdef enum:
    FIRST, SECOND, BOTH


cdef inline bint is_power_of_two(Py_ssize_t n) noexcept nogil:
    return n & (n - 1) == 0


@cython.final
cdef class Move:
    """The workspace of the move."""

    def __init__(self, Clusters clusters, prior):
        n = clusters.n_rows
        width = clusters.svm.width
        self.clusters = clusters
        uses_span = span_pays(width, clusters.svm.n_scores)
        self.proposal = Proposal(prior, clusters.svm.n_classes, width, n, uses_span)
        self.order = np.empty(n, dtype=np.intp)
        self.rows, self.labels = np.empty((2, 3, n), dtype=np.intp)
        self.U = np.empty((3, n, width))
        self.totals = np.empty((3, clusters.gate.width))
        self.eta = np.empty((3, clusters.eta.shape[1]))

    cdef int split_or_merge(self, double alpha, bitgen_t* rng) except -1 nogil:
        cdef Py_ssize_t n = self.clusters.n_rows
        cdef Py_ssize_t i = <Py_ssize_t> (draw_uniform(rng) * n)
        cdef Py_ssize_t j = (i + 1 + <Py_ssize_t> (draw_uniform(rng) * (n - 1))) % n
        cdef Py_ssize_t k_i = self.clusters.z[i]
        cdef Py_ssize_t k_j = self.clusters.z[j]
        cdef bint splitting = k_i == k_j
        cdef Py_ssize_t count = self.shuffle(i, j, rng)
        cdef double log_q = self.allocate(count, DRAWN if splitting else UNSCORED, rng)
        cdef double log_ratio = log(alpha) - log_q
        log_ratio += self.weigh(FIRST, -1 if splitting else k_i, rng)
        log_ratio += self.weigh(SECOND, -1 if splitting else k_j, rng)
        log_ratio -= self.weigh(BOTH, k_i if splitting else -1, rng)
        cdef double log_uniform = -random_standard_exponential(rng)
        if not log_uniform < (log_ratio if splitting else -log_ratio):
            return False
        # A merge has so far been judged as if q were 1. Few pass, and only they need the true q.
        if not (splitting or log_uniform < self.allocate(count, FORCED, rng) - log_ratio):
            return False
        self.install(FIRST if splitting else BOTH, k_i, rng)
        if splitting:
            self.install(SECOND, self.clusters.add(), rng)
        else:
            self.clusters.remove(k_j)
        return True

    cdef Py_ssize_t shuffle(self, Py_ssize_t i, Py_ssize_t j, bitgen_t* rng) noexcept nogil:
        """List the two anchors, then their clusters' other rows in NumPy's shuffled order."""
        cdef Py_ssize_t row, other, count = 2
        cdef Py_ssize_t* z = &self.clusters.z[0]
        self.order[0], self.order[1] = i, j
        for row in range(self.clusters.n_rows):
            if (z[row] == z[i] or z[row] == z[j]) and row != i and row != j:
                self.order[count] = row
                count += 1
        for row in range(count - 1, 2, -1):
            other = 2 + random_interval(rng, row - 2)
            self.order[row], self.order[other] = self.order[other], self.order[row]
        return count

    cdef double allocate(self, Py_ssize_t count, Deal deal, bitgen_t* rng) except? -1 nogil:
        """Deal the rows to the blocks, and return the log-probability of the deal."""
        cdef Py_ssize_t dealt, i, side, block
        cdef double log_gates[3]
        cdef double log_odds, log_q = 0
        memset(self.counts, 0, sizeof(self.counts))
        memset(self.log_marginals, 0, sizeof(self.log_marginals))
        self.totals[:] = 0
        for dealt in range(count):
            i = self.order[dealt]
            side = dealt if dealt < 2 else self.clusters.z[i] == self.clusters.z[self.order[1]]
            for block in range(3):
                log_gates[block] = log_predictive_of(
                    &self.clusters.gate, &self.clusters.X[i, 0], self.counts[block],
                    &self.totals[block, 0],
                )
            if dealt >= 2 and deal != UNSCORED:
                if is_power_of_two(dealt):
                    for block in range(2):
                        self.fit(block)
                        self.proposal.set_to_mean(&self.eta[block, 0])
                log_odds = self.log_weight(SECOND, i, log_gates[<int> SECOND])
                log_odds -= self.log_weight(FIRST, i, log_gates[<int> FIRST])
                if deal == DRAWN:
                    side = draw_bernoulli(log_odds, rng)
                log_q -= log_add_exp(0, -log_odds if side else log_odds)
            self.append(side, i, log_gates[side])
            self.append(BOTH, i, log_gates[<int> BOTH])
        return log_q

    cdef double log_weight(self, Py_ssize_t block, Py_ssize_t i, double log_gate) noexcept nogil:
        cdef double loss = self.clusters.loss(
            &self.eta[block, 0], &self.clusters.U[i, 0], self.clusters.labels[i]
        )
        return assignment_log_weight(&self.clusters.svm, log(self.counts[block]), log_gate, loss)

    cdef void append(self, Py_ssize_t block, Py_ssize_t i, double log_gate) noexcept nogil:
        cdef Py_ssize_t a, place = self.counts[block]
        self.rows[block, place] = i
        self.labels[block, place] = self.clusters.labels[i]
        memcpy(&self.U[block, place, 0], &self.clusters.U[i, 0], self.U.strides[1])
        for a in range(self.totals.shape[1]):
            self.totals[block, a] += self.clusters.X[i, a]
        self.counts[block] += 1
        self.log_marginals[block] += log_gate

    cdef int fit(self, Py_ssize_t block) except -1 nogil:
        return self.proposal.fit_in_span(
            &self.U[block, 0, 0], &self.labels[block, 0], self.counts[block]
        )

    cdef double weigh(self, Py_ssize_t block, Py_ssize_t known, bitgen_t* rng) except? -1 nogil:
        """The block's weight, with the η of cluster `known`, or a proposed one if that is −1."""
        cdef Py_ssize_t i
        cdef double* eta = &self.eta[block, 0]
        cdef double losses = 0
        self.fit(block)
        if known < 0:
            self.proposal.draw(eta, rng)
        else:
            memcpy(eta, &self.clusters.eta[known, 0], self.eta.strides[0])
        for i in range(self.counts[block]):
            losses += self.clusters.loss(eta, &self.U[block, i, 0], self.labels[block, i])
        return (
            gammaln(self.counts[block]) + self.log_marginals[block]
            - 2 * self.clusters.svm.c * losses + self.proposal.log_prior_over_proposal(eta)
        )

    cdef void install(self, Py_ssize_t block, Py_ssize_t k, bitgen_t* rng) noexcept nogil:
        """Make the block cluster k, with a μ from its conditional."""
        cdef Py_ssize_t i, count = self.counts[block]
        for i in range(count):
            self.clusters.z[self.rows[block, i]] = k
        self.clusters.resize(k, count - self.clusters.sizes[k])
        memcpy(&self.clusters.eta[k, 0], &self.eta[block, 0], self.eta.strides[0])
        draw_cluster_mean(
            &self.clusters.gate, &self.clusters.mu[k, 0], count, &self.totals[block, 0], rng
        )
        self.clusters.refresh(k)
