"""The compiled Gibbs sweep of the infinite SVM. The formulas are in the .pxd files."""

import numpy as np

from bayesdict.core.checks import check_count, check_positive
from bayesdict.core.noise import Noise
from bayesdict.core.threads import serial_blas
from bayesdict.isvm import model
from bayesdict.isvm.model import Data, Prior, State
from bayesdict.isvm.wide import most_members

cimport cython
from libc.math cimport exp, log, sqrt
from numpy.random cimport bitgen_t
from numpy.random.c_distributions cimport random_standard_normal

from bayesdict.core.draws cimport categorical_from, draw_beta, draw_gamma, draw_uniform, stream_of
from bayesdict.core.linalg cimport dot_rows
from bayesdict.core.pace cimport spend
from bayesdict.core.vectors cimport dot_all_pairs, short_dot
from bayesdict.isvm._kernel.classifier cimport ClassifierLaw
from bayesdict.isvm._kernel.clusters cimport Clusters
from bayesdict.isvm.conditionals cimport (
    Svm,
    Target,
    auxiliary_law,
    concentration_law,
    draw_gamma_mixture,
    draw_omega,
    draw_two_piece,
    hinge,
    log_new_weight,
    log_seat_weight,
    move_to_score,
    newborn_law,
    omega_law,
    one_class_target,
    score,
    variance_law,
)
from bayesdict.isvm.families cimport draw_mean, log_base, log_predictive_of
from bayesdict.isvm._kernel.split_merge cimport Move

cdef Py_ssize_t N_OFFERS = model.N_OFFERS


def sweep(
    state: State, data: Data, prior: Prior, noise: Noise, reassign: bool = True,
    n_split_merge: int = 0,
) -> int:
    """Draw every unknown once, in place, in the order of :eq:`isvm-scan`.

    Without ``reassign``, only the ``n_split_merge`` proposals can change z. Returns how many of
    them were accepted.
    """
    with serial_blas():
        return Sweeper(state, data, prior).run(noise.stream(0), reassign, n_split_merge)


@cython.final
cdef class Sweeper:
    """A state's checked workspace. Tests that need a million tiny sweeps keep one and rerun it."""

    cdef object state, prior
    cdef Clusters clusters
    cdef Svm* svm
    cdef ClassifierLaw law
    cdef Move move
    cdef double alpha
    cdef Py_ssize_t n_offers  # 0 for two classes, whose new cluster has a closed form.
    cdef double[:, ::1] offers, scores, targets
    cdef double[::1] omega, new_scores, no_rows

    def __init__(self, state, data, prior):
        self.state, self.prior = state, prior
        self.alpha = check_positive("state.alpha", state.alpha)
        self.clusters = Clusters(
            state, data, prior, check_positive("state.variance", state.variance)
        )
        self.svm, n = &self.clusters.svm, self.clusters.n_rows
        self.law = ClassifierLaw(prior, self.svm.width, n, most_members(data.U, prior.c, prior.nu))
        self.n_offers = N_OFFERS if self.svm.n_classes > 2 else 0
        self.offers = np.empty((N_OFFERS, self.svm.n_classes))
        self.scores, self.targets = np.empty((n, self.svm.n_classes)), np.empty((n, 2))
        self.omega, self.new_scores = np.empty(n), np.empty(n)
        self.no_rows = np.zeros(self.clusters.gate.width)

    def run(self, generator, bint reassign, n_split_merge):
        cdef bitgen_t* rng = stream_of(generator)
        cdef Py_ssize_t k, accepted = 0
        cdef Py_ssize_t n_proposals = check_count("n_split_merge", n_split_merge, 0)
        if n_proposals and self.move is None:
            self.move = Move(self.clusters, self.prior)
        try:
            with nogil:
                self.draw_means(rng)
                self.clusters.group()
                for k in range(self.clusters.count):
                    self.draw_classifier(k, rng)
            if self.prior.variance:
                self.draw_variance(self.prior.variance[0], self.prior.variance[1], rng)
            if self.prior.alpha:
                self.draw_alpha(self.prior.alpha[0], self.prior.alpha[1], rng)
            with nogil:
                if reassign:
                    self.reassign(rng)
                for _ in range(n_proposals if self.clusters.n_rows > 1 else 0):
                    accepted += self.move.split_or_merge(self.alpha, rng)
        finally:
            self.clusters.write_to(self.state)
            self.state.alpha, self.state.variance = self.alpha, self.clusters.gate.variance
        return accepted

    cdef void draw_means(self, bitgen_t* rng) noexcept nogil:
        cdef Py_ssize_t k
        cdef double* mu
        cdef const double* total
        self.clusters.add_up()
        for k in range(self.clusters.count):
            mu, total = &self.clusters.mu[k, 0], &self.clusters.totals[k, 0]
            draw_mean(&self.clusters.gate, mu, self.clusters.sizes[k], total, rng)
            self.clusters.refresh(k)

    cdef int draw_classifier(self, Py_ssize_t k, bitgen_t* rng) except -1 nogil:
        """Class by class: the rows' ω, then at once that class's weights."""
        cdef Svm* svm = self.svm
        cdef Py_ssize_t i, j, pinned = svm.n_classes - svm.n_scores
        cdef Py_ssize_t first = self.clusters.starts[k], count = self.clusters.sizes[k]
        cdef const double* U = &self.clusters.grouped_U[first, 0]
        cdef const Py_ssize_t* labels = &self.clusters.grouped_labels[first]
        cdef Target* targets = <Target*> &self.targets[0, 0]
        cdef double* weights
        cdef double slack
        if pinned:
            for i in range(count):
                score(svm, &self.scores[i, 0], &self.clusters.eta[k, 0], U + i * svm.width)
        else:
            dot_all_pairs(
                &self.scores[0, 0], U, count, &self.clusters.eta[k, 0], svm.n_scores, svm.width
            )
        self.law.take(U, count)
        for j in range(pinned, svm.n_classes):
            for i in range(count):
                targets[i] = one_class_target(svm, j, &self.scores[i, 0], labels[i])
                slack = targets[i].margin - targets[i].sign * self.scores[i, j]
                self.omega[i] = draw_omega(omega_law(svm, slack), rng)
            weights = &self.clusters.eta[k, (j - pinned) * svm.width]
            self.law.draw(weights, targets, &self.omega[0], rng)
            if j + 1 < svm.n_classes:
                dot_rows(&self.new_scores[0], U, count, weights, svm.width)
                for i in range(count):
                    self.scores[i, j] = self.new_scores[i]
        return 0

    cdef void draw_variance(self, double shape, double rate, bitgen_t* rng) noexcept:
        cdef Clusters clusters = self.clusters
        cdef Py_ssize_t i, count = clusters.n_rows * clusters.gate.width
        cdef double squares = 0
        for i in range(clusters.n_rows):
            squares += 2 * clusters.surprise_at(clusters.z[i], &clusters.X[i, 0])
        clusters.gate.variance = 1 / draw_gamma(variance_law(count, squares, shape, rate), rng)

    cdef void draw_alpha(self, double A, double B, bitgen_t* rng) noexcept:
        cdef Py_ssize_t n = self.clusters.n_rows
        cdef double t = draw_beta(auxiliary_law(self.alpha, n), rng)
        self.alpha = draw_gamma_mixture(concentration_law(t, self.clusters.count, n, A, B), rng)

    cdef int reassign(self, bitgen_t* rng) except -1 nogil:
        cdef Py_ssize_t i, j, m, old, choice
        cdef const double* u
        cdef double q, spent = 0
        for i in range(self.clusters.n_rows):
            u, old = &self.clusters.U[i, 0], self.clusters.z[i]
            q = short_dot(u, u, self.svm.width)
            for m in range(self.n_offers):
                for j in range(self.svm.n_classes):
                    self.offers[m, j] = self.svm.nu * sqrt(q) * random_standard_normal(rng)
            self.clusters.resize(old, -1)
            if self.clusters.sizes[old] == 0:
                score(self.svm, &self.offers[0, 0], &self.clusters.eta[old, 0], u)
                self.clusters.remove(old)
                old = -1
            choice = self.choose(i, old, self.weigh(i, q), draw_uniform(rng))
            if choice >= self.clusters.count:
                choice = self.give_birth(i, q, choice - self.clusters.count, rng)
            self.clusters.z[i] = choice
            self.clusters.resize(choice, 1)
            spend(&spent, self.clusters.count * (self.clusters.eta.shape[1] + 100))
        return 0

    cdef inline Py_ssize_t choose(
        self, Py_ssize_t i, Py_ssize_t old, Py_ssize_t n_options, double uniform
    ) noexcept nogil:
        """The option that this draw picks. A loss can only lower a weight, so few are needed."""
        cdef Py_ssize_t k
        cdef double* options = &self.clusters.options[0]
        if old >= 0:
            self.add_loss(i, old)
            if is_sure_of(old, options, n_options, uniform):
                return old
        for k in range(self.clusters.count):
            if old < 0 or (k != old and options[k] > options[old] - 40):
                self.add_loss(i, k)
        return categorical_from(options, n_options, uniform)

    cdef inline void add_loss(self, Py_ssize_t i, Py_ssize_t k) noexcept nogil:
        cdef double loss = self.clusters.loss(
            &self.clusters.eta[k, 0], &self.clusters.U[i, 0], self.clusters.labels[i]
        )
        self.clusters.options[k] = log_seat_weight(self.svm, 0, self.clusters.options[k], loss)

    cdef inline Py_ssize_t weigh(self, Py_ssize_t i, double q) noexcept nogil:
        """Write row i's log-weights, as yet with no cluster's loss, and return their number."""
        cdef Py_ssize_t k, count = self.clusters.count, label = self.clusters.labels[i]
        cdef const double* x = &self.clusters.X[i, 0]
        cdef double* options = &self.clusters.options[0]
        cdef double base = log_base(&self.clusters.gate, x)
        cdef double sharpness = 1 / self.clusters.gate.variance
        for k in range(count):
            options[k] = log_seat_weight(
                self.svm, self.clusters.log_sizes[k],
                base - sharpness * self.clusters.surprise_at(k, x), 0,
            )
        cdef double log_gate = log_predictive_of(&self.clusters.gate, x, 0, &self.no_rows[0])
        if self.n_offers == 0:
            options[count] = log(self.alpha) + log_gate + log_new_weight(self.svm, q)
            return count + 1
        for k in range(self.n_offers):
            options[count + k] = log_seat_weight(
                self.svm, log(self.alpha / self.n_offers), log_gate,
                hinge(self.svm, &self.offers[k, 0], label),
            )
        return count + self.n_offers

    cdef Py_ssize_t give_birth(
        self, Py_ssize_t i, double q, Py_ssize_t offer, bitgen_t* rng
    ) except -1 nogil:
        cdef Py_ssize_t a, j, width = self.svm.width, k = self.clusters.add()
        cdef double* eta = &self.clusters.eta[k, 0]
        draw_mean(&self.clusters.gate, &self.clusters.mu[k, 0], 1, &self.clusters.X[i, 0], rng)
        self.clusters.refresh(k)
        if self.n_offers == 0 and q > 0:
            self.offers[0, 0] = draw_two_piece(newborn_law(self.svm, q), rng)
            self.offers[0, 0] *= 2 * self.clusters.labels[i] - 1
        for j in range(self.svm.n_scores):
            for a in range(width):
                eta[j * width + a] = self.svm.nu * random_standard_normal(rng)
            move_to_score(eta + j * width, &self.clusters.U[i, 0], width, self.offers[offer, j])
        return k


cdef inline bint is_sure_of(
    Py_ssize_t option, const double* log_weights, Py_ssize_t count, double uniform
) noexcept nogil:
    """Whether the draw picks this option, however far the other weights are lowered."""
    cdef Py_ssize_t k
    cdef double gap
    cdef double others[2]  # The weight before it and after it, as a multiple of its own.
    others[0] = others[1] = 0
    for k in range(count):
        gap = log_weights[k] - log_weights[option]
        if k != option and gap > -40:
            others[k > option] += exp(gap)
    return others[0] < uniform * (others[0] + 1) and uniform * (1 + others[1]) < 1
