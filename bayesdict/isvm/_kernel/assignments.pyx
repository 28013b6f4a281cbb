"""The step for z. It does what ``reference._reassign`` does, but scores few of the classifiers."""

import numpy as np

from bayesdict.isvm.model import N_OFFERS

cimport cython
from libc.math cimport exp, fmax, log, sqrt
from numpy.random.c_distributions cimport random_standard_normal

from bayesdict.core.draws cimport categorical_from, draw_uniform
from bayesdict.core.interrupts cimport check_interrupt_after
from bayesdict.core.vectors cimport add_scaled, short_dot
from bayesdict.isvm.conditionals cimport (
    assignment_log_weight,
    draw_two_piece_normal,
    hinge_loss_of,
    log_label_factor,
    new_cluster_weight_of,
    newborn_score_law,
    set_class_scores,
    set_newborn_classifier,
)
from bayesdict.isvm.families cimport (
    EXPONENTIAL,
    Gate,
    draw_cluster_mean,
    log_base,
    log_predictive_of,
    predictive_size,
    set_predictive,
)

# A weight this many nats below another is lost in rounding when the two are added.
cdef double NEGLIGIBLE = 40


@cython.final
cdef class AssignmentStep:
    """Draws each row's cluster in turn, by :eq:`isvm-z` or :eq:`isvm-collapsed-z`."""

    def __init__(self, Clusters clusters, bint is_collapsed):
        self.clusters = clusters
        self.svm = &clusters.svm
        self.n_offers = N_OFFERS if self.svm.n_classes > 2 else 0
        self.offers = np.empty((N_OFFERS, self.svm.n_classes))
        self.is_collapsed = is_collapsed
        self.no_rows = np.zeros(clusters.gate.width)
        self.prior_predictive = np.empty(predictive_size(&clusters.gate))

    cdef int draw_all(self, double alpha, bitgen_t* rng) except -1 nogil:
        cdef Py_ssize_t i, k
        cdef double work_done = 0
        cdef double work_per_cluster = self.clusters.eta.shape[1] + 100
        set_predictive(&self.clusters.gate, &self.prior_predictive[0], 0, &self.no_rows[0])
        if self.is_collapsed:
            for k in range(self.clusters.count):
                self.clusters.predict_from(k)
        for i in range(self.clusters.n_rows):
            self.draw(i, alpha, rng)
            check_interrupt_after(&work_done, self.clusters.count * work_per_cluster)
        return 0

    cdef int draw(self, Py_ssize_t i, double alpha, bitgen_t* rng) except -1 nogil:
        cdef Py_ssize_t j, offer
        cdef Py_ssize_t old = self.clusters.z[i]
        cdef const double* u = &self.clusters.U[i, 0]
        cdef double q = short_dot(u, u, self.svm.width)
        for offer in range(self.n_offers):
            for j in range(self.svm.n_classes):
                self.offers[offer, j] = self.svm.nu * sqrt(q) * random_standard_normal(rng)

        self.move_row(i, old, -1)
        if self.clusters.sizes[old] == 0:  # A row that was alone sits at the first offer.
            set_class_scores(self.svm, &self.offers[0, 0], &self.clusters.eta[old, 0], u)
            self.clusters.remove(old)
            old = -1

        self.weigh_clusters(i)
        cdef Py_ssize_t n_options = self.weigh_new_cluster(i, q, alpha)
        cdef Py_ssize_t choice = self.choose(i, old, n_options, draw_uniform(rng))
        if choice >= self.clusters.count:
            choice = self.open_cluster(i, q, choice - self.clusters.count, rng)
        self.clusters.z[i] = choice
        self.move_row(i, choice, 1)
        return 0

    cdef void move_row(self, Py_ssize_t i, Py_ssize_t k, int change) noexcept nogil:
        """Count row i into cluster k, or with −1 out of it."""
        cdef Py_ssize_t j
        cdef Py_ssize_t width = self.clusters.gate.width
        cdef double* total = &self.clusters.totals[k, 0]
        self.clusters.resize(k, change)
        if not self.is_collapsed:
            return
        add_scaled(total, width, &self.clusters.X[i, 0], change)
        if self.clusters.gate.kind == EXPONENTIAL:  # Rounding must not leave a negative sum.
            for j in range(width):
                total[j] = fmax(total[j], 0)
        self.clusters.predict_from(k)

    cdef void weigh_clusters(self, Py_ssize_t i) noexcept nogil:
        """Write row i's log-weight for each cluster, as yet with no loss."""
        cdef Py_ssize_t k
        cdef const double* x = &self.clusters.X[i, 0]
        cdef const Gate* gate = &self.clusters.gate
        cdef double base = 0 if self.is_collapsed else log_base(gate, x)
        cdef double precision = 1 / gate.variance
        cdef double log_gate
        for k in range(self.clusters.count):
            if self.is_collapsed:
                log_gate = log_predictive_of(gate, x, &self.clusters.predictives[k, 0])
            else:
                log_gate = base - precision * self.clusters.energy_at(k, x)
            self.clusters.options[k] = assignment_log_weight(
                self.svm, self.clusters.log_sizes[k], log_gate, 0
            )

    cdef Py_ssize_t weigh_new_cluster(self, Py_ssize_t i, double q, double alpha) noexcept nogil:
        """Write the log-weights that follow the clusters', and return the number of options."""
        cdef Py_ssize_t offer
        cdef Py_ssize_t count = self.clusters.count
        cdef double* options = &self.clusters.options[count]
        cdef const double* x = &self.clusters.X[i, 0]
        cdef double log_gate = log_predictive_of(&self.clusters.gate, x, &self.prior_predictive[0])
        cdef double loss
        if self.n_offers == 0:
            options[0] = log(alpha) + log_gate + new_cluster_weight_of(self.svm, q)
            return count + 1
        cdef double log_share = log(alpha / self.n_offers)
        for offer in range(self.n_offers):
            loss = hinge_loss_of(self.svm, &self.offers[offer, 0], self.clusters.labels[i])
            options[offer] = assignment_log_weight(self.svm, log_share, log_gate, loss)
        return count + self.n_offers

    cdef Py_ssize_t choose(
        self, Py_ssize_t i, Py_ssize_t old, Py_ssize_t n_options, double uniform
    ) noexcept nogil:
        """The option that this draw picks. A loss can only lower a weight, so few are needed."""
        cdef Py_ssize_t k
        cdef double* options = &self.clusters.options[0]
        if old >= 0:
            self.add_loss(i, old)
            if is_sure_of(old, options, n_options, uniform):
                return old
        for k in range(self.clusters.count):  # A negligible weight stays so, whatever its loss.
            if k != old and (old < 0 or options[k] > options[old] - NEGLIGIBLE):
                self.add_loss(i, k)
        return categorical_from(options, n_options, uniform)

    cdef void add_loss(self, Py_ssize_t i, Py_ssize_t k) noexcept nogil:
        self.clusters.options[k] += log_label_factor(self.svm, self.clusters.loss_at(k, i))

    cdef Py_ssize_t open_cluster(
        self, Py_ssize_t i, double q, Py_ssize_t offer, bitgen_t* rng
    ) except -1 nogil:
        """Add a cluster whose parameters are drawn given row i alone, and return its number."""
        cdef Py_ssize_t a, j
        cdef Py_ssize_t width = self.svm.width
        cdef Py_ssize_t k = self.clusters.add()
        cdef double* scores = &self.offers[offer, 0]
        cdef double* eta
        cdef double sign = 2 * self.clusters.labels[i] - 1
        cdef const double* x = &self.clusters.X[i, 0]
        if not self.is_collapsed:
            draw_cluster_mean(&self.clusters.gate, &self.clusters.mu[k, 0], 1, x, rng)
            self.clusters.refresh(k)
        if self.n_offers == 0 and q > 0:
            scores[0] = sign * draw_two_piece_normal(newborn_score_law(self.svm, q), rng)
        for j in range(self.svm.n_scores):
            eta = &self.clusters.eta[k, j * width]
            for a in range(width):
                eta[a] = self.svm.nu * random_standard_normal(rng)
            set_newborn_classifier(eta, &self.clusters.U[i, 0], width, scores[j])
        return k


cdef inline bint is_sure_of(
    Py_ssize_t option, const double* log_weights, Py_ssize_t count, double uniform
) noexcept nogil:
    """Whether the draw picks this option, however far the others are lowered: :eq:`isvm-sure`."""
    cdef Py_ssize_t k
    cdef double gap
    # The weights before it and after it, as multiples of its own.
    cdef double before = 0
    cdef double after = 0
    for k in range(count):
        gap = log_weights[k] - log_weights[option]
        if gap > -NEGLIGIBLE and k < option:
            before += exp(gap)
        elif gap > -NEGLIGIBLE and k > option:
            after += exp(gap)
    # At worst every weight after it falls to 0, or every weight before it does.
    return before < uniform * (before + 1) and uniform * (1 + after) < 1
