"""The cheap split-merge move. ``reference._split_or_merge`` takes the same steps."""

import numpy as np

from bayesdict.isvm import model

cimport cython
from libc.math cimport pow
from libc.string cimport memcpy
from numpy.random.c_distributions cimport random_standard_exponential, random_standard_normal

from bayesdict.core.draws cimport categorical_from, draw_uniform
from bayesdict.core.interrupts cimport check_interrupt_after
from bayesdict.isvm._kernel.deal cimport FIRST, SECOND
from bayesdict.isvm.conditionals cimport label_ratio_of, log_label_factor


@cython.final
cdef class CheapMove:
    """Stage one sees the gate alone, and stage two the labels."""

    def __init__(self, Deal deal, neighbours):
        self.clusters = deal.clusters
        self.deal = deal
        self.neighbours = neighbours
        self.rows_dealt = model.ROWS_DEALT
        self.candidates = np.empty((model.N_CANDIDATES, self.clusters.eta.shape[1]))
        self.losses = np.empty(model.N_CANDIDATES)

    cdef int propose(self, double alpha, bitgen_t* rng) except -1 nogil:
        """Make one proposal, and return whether it was accepted."""
        cdef Py_ssize_t m
        cdef Py_ssize_t i = <Py_ssize_t> (draw_uniform(rng) * self.clusters.n_rows)
        cdef Py_ssize_t j = self.draw_partner(i, rng)
        if not self.passes_gate(i, j, alpha, rng):
            return False
        cdef Py_ssize_t leaving = SECOND
        if self.deal.halves[0].count < self.deal.halves[1].count:
            leaving = FIRST
        if not self.passes_labels(leaving, rng):
            return False
        if not self.deal.is_split:
            self.deal.merge(leaving)
            return True
        for m in range(self.losses.shape[0]):
            self.losses[m] = log_label_factor(&self.clusters.svm, self.losses[m])
        m = categorical_from(&self.losses[0], self.losses.shape[0], draw_uniform(rng))
        self.deal.split(leaving, &self.candidates[m, 0])
        return True

    cdef Py_ssize_t draw_partner(self, Py_ssize_t i, bitgen_t* rng) noexcept nogil:
        """The second anchor: a neighbour of the first, or past the end of their list any row."""
        cdef Py_ssize_t n = self.clusters.n_rows
        cdef Py_ssize_t rank = <Py_ssize_t> pow(n, draw_uniform(rng))
        if rank <= self.neighbours.shape[1]:
            return self.neighbours[i, rank - 1]
        return (i + 1 + <Py_ssize_t> (draw_uniform(rng) * (n - 1))) % n

    cdef int passes_gate(
        self, Py_ssize_t i, Py_ssize_t j, double alpha, bitgen_t* rng
    ) except -1 nogil:
        cdef Py_ssize_t place
        cdef Py_ssize_t k_i = self.clusters.z[i]
        cdef Py_ssize_t k_j = self.clusters.z[j]
        cdef Py_ssize_t count = self.clusters.sizes[k_i]
        if k_i != k_j:
            count += self.clusters.sizes[k_j]
        if draw_uniform(rng) * count >= self.rows_dealt:
            return False
        cdef double log_uniform = -random_standard_exponential(rng)
        check_interrupt_after(&self.work_done, count * (5.0 * self.clusters.gate.width + 200))
        # Q ≤ 1, so a merge that fails with Q = 1 fails whatever Q is.
        if k_i != k_j and log_uniform >= -self.deal.least_gate_ratio(k_i, k_j, alpha):
            return False
        self.deal.begin(i, j)
        for place in range(2, count):
            self.deal.deal(self.deal.rows[place], 0, rng)
        cdef double log_ratio = self.deal.gate_ratio(alpha)
        return log_uniform < (log_ratio if self.deal.is_split else -log_ratio)

    cdef int passes_labels(self, Py_ssize_t leaving, bitgen_t* rng) except -1 nogil:
        cdef Py_ssize_t a, m
        cdef Py_ssize_t n_candidates = self.candidates.shape[0]
        cdef Py_ssize_t size = self.candidates.shape[1]
        cdef Py_ssize_t own = self.clusters.z[self.deal.rows[leaving]]
        cdef Py_ssize_t kept = self.clusters.z[self.deal.rows[1 - leaving]]
        for m in range(n_candidates):
            if m == 0 and not self.deal.is_split:
                memcpy(&self.candidates[0, 0], &self.clusters.eta[own, 0], size * sizeof(double))
            else:
                for a in range(size):
                    self.candidates[m, a] = self.clusters.svm.nu * random_standard_normal(rng)
            self.losses[m] = self.deal.loss(leaving, &self.candidates[m, 0])
            check_interrupt_after(&self.work_done, size * (self.deal.halves[leaving].count + 20))
        cdef double kept_loss = self.deal.loss(leaving, &self.clusters.eta[kept, 0])
        cdef double log_ratio = label_ratio_of(
            &self.clusters.svm, &self.losses[0], n_candidates, kept_loss
        )
        cdef double log_uniform = -random_standard_exponential(rng)
        return log_uniform < (log_ratio if self.deal.is_split else -log_ratio)
