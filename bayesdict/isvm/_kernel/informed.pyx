"""The informed split-merge move. ``reference._informed_split_or_merge`` takes the same steps."""

import numpy as np

cimport cython
from libc.string cimport memcpy
from numpy.random.c_distributions cimport random_standard_exponential

from bayesdict.core.draws cimport draw_multivariate_normal, draw_uniform
from bayesdict.isvm._kernel.deal cimport FIRST, SECOND
from bayesdict.isvm.conditionals cimport block_weight_of, informed_ratio_of, log_label_factor

cdef enum:
    BOTH = 2  # The union of the halves.


cdef inline bint is_power_of_two(Py_ssize_t n) noexcept nogil:
    return n & (n - 1) == 0


@cython.final
cdef class InformedMove:
    """It deals by the labels too, and fits a classifier to each block."""

    def __init__(self, Deal deal, prior):
        self.clusters = deal.clusters
        self.deal = deal
        n = self.clusters.n_rows
        width = self.clusters.svm.width
        self.proposal = Proposal(prior, self.clusters.svm.n_classes, width, n)
        self.eta = np.empty((3, self.clusters.eta.shape[1]))
        self.U = np.empty((n, width))
        self.labels = np.empty(n, dtype=np.intp)

    cdef int propose(self, double alpha, bitgen_t* rng) except -1 nogil:
        """Make one proposal, and return whether it was accepted."""
        cdef Py_ssize_t n = self.clusters.n_rows
        cdef Py_ssize_t i = <Py_ssize_t> (draw_uniform(rng) * n)
        cdef Py_ssize_t j = (i + 1 + <Py_ssize_t> (draw_uniform(rng) * (n - 1))) % n
        cdef Py_ssize_t k_i = self.clusters.z[i]
        cdef Py_ssize_t k_j = self.clusters.z[j]
        cdef bint is_split = k_i == k_j
        cdef double weights[3]
        self.deal.begin(i, j)
        self.allocate(rng)
        # The classifiers that exist are weighed as they are, and the others are proposed.
        weights[0] = self.weigh(FIRST, -1 if is_split else k_i, rng)
        weights[1] = self.weigh(SECOND, -1 if is_split else k_j, rng)
        weights[2] = self.weigh(BOTH, k_i if is_split else -1, rng)
        cdef double log_ratio = informed_ratio_of(self.deal.gate_ratio(alpha), weights)
        if not -random_standard_exponential(rng) < (log_ratio if is_split else -log_ratio):
            return False
        memcpy(&self.clusters.eta[k_i, 0], &self.eta[0 if is_split else 2, 0], self.eta.strides[0])
        if is_split:
            self.deal.split(SECOND, &self.eta[1, 0])
        else:
            self.deal.merge(SECOND)
        return True

    cdef int allocate(self, bitgen_t* rng) except -1 nogil:
        cdef Py_ssize_t place, i, side
        cdef double extra_loss
        cdef const double* u
        for place in range(2, self.deal.count):
            if is_power_of_two(place):
                for side in range(2):
                    self.fit(side)
                    memcpy(&self.eta[side, 0], &self.proposal.mean[0], self.eta.strides[0])
            i = self.deal.rows[place]
            u = &self.clusters.U[i, 0]
            extra_loss = self.clusters.loss(&self.eta[1, 0], u, self.clusters.labels[i])
            extra_loss -= self.clusters.loss(&self.eta[0, 0], u, self.clusters.labels[i])
            self.deal.deal(i, log_label_factor(&self.clusters.svm, extra_loss), rng)
        return 0

    cdef int fit(self, Py_ssize_t block) except -1 nogil:
        """Fit the proposal to a block's rows."""
        cdef Py_ssize_t place
        cdef Py_ssize_t count = self.deal.count
        cdef const Py_ssize_t* rows = &self.deal.rows[0]
        if block != BOTH:
            count = <Py_ssize_t> self.deal.halves[block].count
            rows = &self.deal.members[block, 0]
        for place in range(count):
            memcpy(&self.U[place, 0], &self.clusters.U[rows[place], 0], self.U.strides[0])
            self.labels[place] = self.clusters.labels[rows[place]]
        return self.proposal.fit(&self.U[0, 0], &self.labels[0], count)

    cdef double weigh(self, Py_ssize_t block, Py_ssize_t known, bitgen_t* rng) except? -1 nogil:
        """The block's ln W, with the η of cluster `known`, or a proposed one if that is −1."""
        cdef double* eta = &self.eta[block, 0]
        cdef const double* mean = &self.proposal.mean[0]
        cdef const double* root = &self.proposal.root[0]
        cdef double loss = 0
        self.fit(block)
        if known < 0:
            draw_multivariate_normal(eta, mean, root, self.proposal.size, rng)
        else:
            memcpy(eta, &self.clusters.eta[known, 0], self.eta.strides[0])
        if block != SECOND:
            loss += self.deal.loss(FIRST, eta)
        if block != FIRST:
            loss += self.deal.loss(SECOND, eta)
        return block_weight_of(&self.clusters.svm, eta, loss, mean, root)
