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


@cython.final
cdef class Views:
    """A state and its data, checked against each other and seen from C."""

    cdef Gate gate
    cdef Svm svm
    cdef Py_ssize_t n, T
    cdef double work_done
    cdef const double[:, ::1] X, U
    cdef const Py_ssize_t[::1] labels
    cdef double[:, ::1] r, sticks, duals
    cdef double[:, :, ::1] factors, eta

    def __init__(self, state, data, prior):
        state.check(data)
        self.n = len(data.X)
        self.T = len(state.eta)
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
    cdef Views q = Views(state, data, prior)
    cdef double[::1] counts = state.r.sum(axis=0)
    set_stick_factors(&q.sticks[0, 0], &counts[0], q.T, state.alpha)


def update_means(state: State, data: Data, prior: Prior) -> None:
    """Step 2 of :eq:`variational-round`, in place."""
    cdef Views q = Views(state, data, prior)
    cdef Py_ssize_t k
    with nogil:
        for k in range(q.T):
            set_mean_factor(&q.gate, &q.factors[k, 0, 0], &q.r[0, k], q.T, &q.X[0, 0], q.n)


def update_variance(state: State, data: Data, prior: Prior) -> None:
    """Step 3 of :eq:`variational-round`, in place."""
    cdef Views q = Views(state, data, prior)
    cdef double[::1] slope = np.empty(q.gate.width)
    if prior.variance:
        state.variance = variance_estimate_of(
            &q.gate, &q.r[0, 0], &q.X[0, 0], &q.factors[0, 0, 0], q.n, q.T,
            GammaLaw(prior.variance.shape, prior.variance.rate), &slope[0],
        )


def update_classifiers(state: State, data: Data, prior: Prior) -> None:
    """Step 4 of :eq:`variational-round`, in place."""
    cdef Views q = Views(state, data, prior)
    cdef Py_ssize_t j, k
    cdef Py_ssize_t size = state.eta.size
    cdef double kappa = model.proximal_weight(prior)
    cdef double[:, :, ::1] trial = state.eta.copy()
    cdef double[:, :, ::1] next_trial = np.empty_like(state.eta)
    # An empty cluster needs no factorisation: its sum is 0, and one step takes it to 0.
    cdef const Py_ssize_t[::1] in_use = np.flatnonzero(state.r.any(axis=0))
    cdef double[:, :, ::1] roots = np.empty((len(in_use), q.svm.width, q.svm.width))
    cdef double[:, ::1] hessian = np.empty((q.svm.width, q.svm.width))
    cdef double[:, ::1] scratch = np.empty((3, q.svm.n_classes))
    cdef double squared_norm, losses, cost
    cdef double lowest = INFINITY
    with nogil:
        for j in range(in_use.shape[0]):
            factorise_hessian(q, &roots[j, 0, 0], &hessian[0, 0], in_use[j], kappa)
        for _ in range(SADDLE_STEPS):
            # Move every row's duals, and add up the trial's cost on the way.
            memset(&next_trial[0, 0, 0], 0, size * sizeof(double))
            losses = move_duals(q, next_trial, trial, kappa, scratch)
            squared_norm = short_dot(&trial[0, 0, 0], &trial[0, 0, 0], size)
            cost = squared_norm / (2 * q.svm.nu ** 2) + 2 * q.svm.c * losses
            if cost < lowest:  # A step can raise the cost, so the best trial is kept.
                memcpy(&q.eta[0, 0, 0], &trial[0, 0, 0], size * sizeof(double))
                lowest = cost
            # Move every cluster's weights.
            for j in range(in_use.shape[0]):
                k = in_use[j]
                set_classifier_step(&q.svm, &next_trial[k, 0, 0], &trial[k, 0, 0], &roots[j, 0, 0])
            memcpy(&trial[0, 0, 0], &next_trial[0, 0, 0], size * sizeof(double))


cdef int factorise_hessian(
    Views q, double* root, double* hessian, Py_ssize_t k, double kappa
) except -1 nogil:
    """Set `root` to the Cholesky factor of I + M_k/κ, which serves all the steps of a round."""
    cdef Py_ssize_t i
    cdef Py_ssize_t width = q.svm.width
    set_scaled_identity(hessian, width, 1)
    for i in range(q.n):
        if q.r[i, k]:
            add_to_classifier_step_hessian(&q.svm, hessian, q.r[i, k], &q.U[i, 0], kappa)
            check_interrupt_after(&q.work_done, width * width)
    cholesky(root, hessian, width)
    return check_interrupt_after(&q.work_done, (<double> width) ** 3 / 6)


cdef double move_duals(
    Views q, double[:, :, ::1] sums, double[:, :, ::1] eta, double kappa, double[:, ::1] scratch
) except? -1 nogil:
    """One pass moves every row's duals, adds up each cluster's Σ r ã u, and returns η's loss."""
    cdef Py_ssize_t i, j, k
    cdef double* scores = &scratch[0, 0]
    cdef double* best = &scratch[1, 0]
    cdef double* extrapolated = &scratch[2, 0]
    cdef const double* u
    cdef double* a
    cdef double losses = 0
    for i in range(q.n):
        u = &q.U[i, 0]
        a = &q.duals[i, 0]
        set_averaged_scores(&q.svm, scores, &q.r[i, 0], q.T, &eta[0, 0, 0], u)
        losses += hinge_loss_of(&q.svm, scores, q.labels[i])
        set_row_duals(&q.svm, best, a, scores, kappa, q.labels[i])
        for j in range(q.svm.n_classes):
            extrapolated[j] = 2 * best[j] - a[j]
            a[j] = best[j]
        for k in range(q.T):
            if q.r[i, k]:
                add_to_classifier_step_sum(&q.svm, &sums[k, 0, 0], q.r[i, k], u, extrapolated)
        check_interrupt_after(&q.work_done, q.T * q.svm.n_scores * (q.svm.width + 10))
    return losses


def update_responsibilities(state: State, data: Data, prior: Prior) -> None:
    """Step 5 of :eq:`variational-round`, in place."""
    cdef Views q = Views(state, data, prior)
    cdef double[::1] log_weights = np.empty(q.T)
    cdef double[:, ::1] slopes = np.empty((q.T, q.gate.width))
    cdef double[::1] offsets = np.empty(q.T)
    cdef double[::1] scores = np.empty(q.svm.n_classes)
    cdef double[::1] workspace = np.empty(workspace_size(q.T, q.svm.n_classes))
    cdef Row row = row_in(&workspace[0], q.T, q.svm.n_classes)
    cdef Py_ssize_t i, k
    cdef double terms, old_cost, new_cost
    with nogil:
        set_expected_log_weights(&log_weights[0], &q.sticks[0, 0], q.T)
        for k in range(q.T):
            offsets[k] = prepare_expected_log_likelihood(
                &q.gate, &q.factors[k, 0, 0], &slopes[k, 0]
            )
        for i in range(q.n):
            for k in range(q.T):
                # The likelihood's base is left out, since every cluster has the same.
                terms = expected_log_likelihood_terms(
                    &q.gate, &q.X[i, 0], &slopes[k, 0], offsets[k]
                )
                row.log_gates[k] = log_weights[k] + terms / q.gate.variance
                set_class_scores(&q.svm, &scores[0], &q.eta[k, 0, 0], &q.U[i, 0])
                set_shortfalls(&q.svm, &row, k, &scores[0], q.labels[i])
            set_responsibilities(&q.svm, &row, q.labels[i], MOST_MOVES, SHORTFALL_TOLERANCE)
            old_cost = row_cost(&q.svm, &row, &q.r[i, 0])
            new_cost = row_cost(&q.svm, &row, row.r)
            if new_cost <= old_cost:
                memcpy(&q.r[i, 0], row.r, q.T * sizeof(double))
            check_interrupt_after(&q.work_done, q.T * q.svm.n_classes * (q.svm.width + 1000))
