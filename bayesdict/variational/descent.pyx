"""The five variational steps, compiled: loops only. The formulas are in updates.pxd."""

import numpy as np

from bayesdict.core.checks import as_floats, as_indices
from bayesdict.isvm.model import Data, Prior
from bayesdict.variational import model
from bayesdict.variational.model import State

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from bayesdict.core.draws cimport GammaLaw
from bayesdict.core.linalg cimport cholesky, set_scaled_identity
from bayesdict.core.interrupts cimport check_interrupt_after
from bayesdict.core.vectors cimport short_dot
from bayesdict.isvm._kernel.clusters cimport gate_of
from bayesdict.isvm.conditionals cimport Svm, hinge_loss_of, set_class_scores, svm_of
from bayesdict.isvm.families cimport Gate
from bayesdict.m2dpm.updates cimport set_row_duals
from bayesdict.variational.updates cimport (
    Row,
    add_to_classifier_step_hessian,
    add_to_classifier_step_sum,
    expected_log_likelihood_terms,
    prepare_expected_log_likelihood,
    row_cost,
    row_in,
    set_averaged_scores,
    set_classifier_step,
    set_expected_log_weights,
    set_mean_factor,
    set_responsibilities,
    set_shortfalls,
    set_stick_factors,
    variance_estimate_of,
    workspace_size,
)

cdef int SADDLE_STEPS = model.SADDLE_STEPS
cdef int MOST_MOVES = model.MOST_MOVES
cdef double SHORTFALL_TOLERANCE = model.SHORTFALL_TOLERANCE

cdef enum:
    BLOCK_ROWS = 128  # A Hessian takes so many rows in one matrix product.


@cython.final
cdef class Views:
    """A state and its data, checked against each other and seen from C."""

    cdef Gate gate
    cdef Svm svm
    cdef Py_ssize_t n, n_clusters
    cdef double work_done
    cdef const double[:, ::1] X, U
    cdef const Py_ssize_t[::1] labels
    cdef double[:, ::1] r, sticks, duals
    cdef double[:, :, ::1] factors, eta

    def __init__(self, state, data, prior):
        state.check(data)
        self.n = len(data.X)
        self.n_clusters = len(state.eta)
        self.X = data.X
        self.U = as_floats("data.U", data.U, self.n, None)
        self.labels = as_indices("data.labels", data.labels, self.n, data.n_classes)
        self.r = state.r
        self.sticks = state.sticks
        self.factors = state.factors
        self.eta = state.eta
        self.duals = state.duals
        self.gate = gate_of(prior.family, self.X.shape[1], state.variance)
        self.svm = svm_of(prior, data.n_classes, self.U.shape[1])


def update_sticks(state: State, data: Data, prior: Prior) -> None:
    """Step 1 of :eq:`variational-round`, in place."""
    cdef Views views = Views(state, data, prior)
    cdef double[::1] counts = state.r.sum(axis=0)
    set_stick_factors(&views.sticks[0, 0], &counts[0], views.n_clusters, state.alpha)


def update_means(state: State, data: Data, prior: Prior) -> None:
    """Step 2 of :eq:`variational-round`, in place."""
    cdef Views views = Views(state, data, prior)
    cdef Py_ssize_t k
    with nogil:
        for k in range(views.n_clusters):
            set_mean_factor(
                &views.gate, &views.factors[k, 0, 0], &views.r[0, k], views.n_clusters,
                &views.X[0, 0], views.n,
            )


def update_variance(state: State, data: Data, prior: Prior) -> None:
    """Step 3 of :eq:`variational-round`, in place."""
    cdef Views views = Views(state, data, prior)
    cdef double[::1] slope = np.empty(views.gate.width)
    if prior.variance:
        state.variance = variance_estimate_of(
            &views.gate, &views.r[0, 0], &views.X[0, 0], &views.factors[0, 0, 0], views.n,
            views.n_clusters,
            GammaLaw(prior.variance.shape, prior.variance.rate), &slope[0],
        )


def update_classifiers(state: State, data: Data, prior: Prior) -> None:
    """Step 4 of :eq:`variational-round`, in place."""
    cdef Views views = Views(state, data, prior)
    cdef Py_ssize_t j, k
    cdef Py_ssize_t size = state.eta.size
    cdef double kappa = model.proximal_weight(prior)
    cdef double[:, :, ::1] trial = state.eta.copy()
    cdef double[:, :, ::1] next_trial = np.empty_like(state.eta)
    # An empty cluster needs no factorisation: its sum is 0, and one step takes it to 0.
    cdef const Py_ssize_t[::1] in_use = np.flatnonzero(state.r.any(axis=0))
    cdef double[:, :, ::1] roots = np.empty((len(in_use), views.svm.width, views.svm.width))
    cdef double[:, ::1] hessian = np.empty((views.svm.width, views.svm.width))
    cdef double[::1] block = np.empty(BLOCK_ROWS * views.svm.width)
    cdef double[:, ::1] scratch = np.empty((3, views.svm.n_classes))
    cdef double squared_norm, losses, cost
    cdef double lowest = INFINITY
    with nogil:
        for j in range(in_use.shape[0]):
            factorise_hessian(views, &roots[j, 0, 0], &hessian[0, 0], in_use[j], kappa, &block[0])
        for _ in range(SADDLE_STEPS):
            # Move every row's duals, and add up the trial's cost on the way.
            memset(&next_trial[0, 0, 0], 0, size * sizeof(double))
            losses = move_duals(views, next_trial, trial, kappa, scratch)
            squared_norm = short_dot(&trial[0, 0, 0], &trial[0, 0, 0], size)
            cost = squared_norm / (2 * views.svm.nu ** 2) + 2 * views.svm.c * losses
            if cost < lowest:  # A step can raise the cost, so the best trial is kept.
                memcpy(&views.eta[0, 0, 0], &trial[0, 0, 0], size * sizeof(double))
                lowest = cost
            # Move every cluster's weights.
            for j in range(in_use.shape[0]):
                k = in_use[j]
                set_classifier_step(
                    &views.svm, &next_trial[k, 0, 0], &trial[k, 0, 0], &roots[j, 0, 0]
                )
            memcpy(&trial[0, 0, 0], &next_trial[0, 0, 0], size * sizeof(double))


cdef int factorise_hessian(
    Views views, double* root, double* hessian, Py_ssize_t k, double kappa, double* block
) except -1 nogil:
    """Set `root` to the Cholesky factor of I + M_k/κ, which serves all the steps of a round."""
    cdef Py_ssize_t i, n_held = 0
    cdef Py_ssize_t width = views.svm.width
    cdef double r[BLOCK_ROWS]
    set_scaled_identity(hessian, width, 1)
    for i in range(views.n):
        if views.r[i, k]:
            r[n_held] = views.r[i, k]
            memcpy(block + n_held * width, &views.U[i, 0], width * sizeof(double))
            n_held += 1
        if n_held == BLOCK_ROWS or (n_held and i == views.n - 1):
            add_to_classifier_step_hessian(&views.svm, hessian, r, block, n_held, kappa)
            check_interrupt_after(&views.work_done, n_held * width * width)
            n_held = 0
    cholesky(root, hessian, width)
    return check_interrupt_after(&views.work_done, (<double> width) ** 3 / 6)


cdef double move_duals(
    Views views, double[:, :, ::1] sums, double[:, :, ::1] eta, double kappa, double[:, ::1] scratch
) except? -1 nogil:
    """One pass moves every row's duals, adds up each cluster's Σ r ã u, and returns η's loss."""
    cdef Py_ssize_t i, j, k
    cdef double* scores = &scratch[0, 0]
    cdef double* best = &scratch[1, 0]
    cdef double* extrapolated = &scratch[2, 0]
    cdef const double* u
    cdef double* a
    cdef double losses = 0
    for i in range(views.n):
        u = &views.U[i, 0]
        a = &views.duals[i, 0]
        set_averaged_scores(&views.svm, scores, &views.r[i, 0], views.n_clusters, &eta[0, 0, 0], u)
        losses += hinge_loss_of(&views.svm, scores, views.labels[i])
        set_row_duals(&views.svm, best, a, scores, kappa, views.labels[i])
        for j in range(views.svm.n_classes):
            extrapolated[j] = 2 * best[j] - a[j]
            a[j] = best[j]
        for k in range(views.n_clusters):
            if views.r[i, k]:
                add_to_classifier_step_sum(
                    &views.svm, &sums[k, 0, 0], views.r[i, k], u, extrapolated
                )
        check_interrupt_after(
            &views.work_done, views.n_clusters * views.svm.n_scores * (views.svm.width + 10)
        )
    return losses


def update_responsibilities(state: State, data: Data, prior: Prior) -> None:
    """Step 5 of :eq:`variational-round`, in place."""
    cdef Views views = Views(state, data, prior)
    cdef double[::1] log_weights = np.empty(views.n_clusters)
    cdef double[:, ::1] slopes = np.empty((views.n_clusters, views.gate.width))
    cdef double[::1] offsets = np.empty(views.n_clusters)
    cdef double[::1] scores = np.empty(views.svm.n_classes)
    cdef double[::1] workspace = np.empty(workspace_size(views.n_clusters, views.svm.n_classes))
    cdef Row row = row_in(&workspace[0], views.n_clusters, views.svm.n_classes)
    cdef Py_ssize_t i, k
    cdef double terms, old_cost, new_cost
    with nogil:
        set_expected_log_weights(&log_weights[0], &views.sticks[0, 0], views.n_clusters)
        for k in range(views.n_clusters):
            offsets[k] = prepare_expected_log_likelihood(
                &views.gate, &views.factors[k, 0, 0], &slopes[k, 0]
            )
        for i in range(views.n):
            for k in range(views.n_clusters):
                # The likelihood's base is left out, since every cluster has the same.
                terms = expected_log_likelihood_terms(
                    &views.gate, &views.X[i, 0], &slopes[k, 0], offsets[k]
                )
                row.log_gates[k] = log_weights[k] + terms / views.gate.variance
                set_class_scores(&views.svm, &scores[0], &views.eta[k, 0, 0], &views.U[i, 0])
                set_shortfalls(&views.svm, &row, k, &scores[0], views.labels[i])
            set_responsibilities(&views.svm, &row, views.labels[i], MOST_MOVES, SHORTFALL_TOLERANCE)
            old_cost = row_cost(&views.svm, &row, &views.r[i, 0])
            new_cost = row_cost(&views.svm, &row, row.r)
            if new_cost <= old_cost:
                memcpy(&views.r[i, 0], row.r, views.n_clusters * sizeof(double))
            check_interrupt_after(
                &views.work_done, views.n_clusters * views.svm.n_classes * (views.svm.width + 1000)
            )
