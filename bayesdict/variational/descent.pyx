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
from bayesdict.core.pace cimport spend
from bayesdict.core.vectors cimport short_dot
from bayesdict.isvm._kernel.clusters cimport gate_of
from bayesdict.isvm.conditionals cimport Svm, hinge, score, svm_of
from bayesdict.isvm.families cimport Gate
from bayesdict.m2dpm.updates cimport solve_row
from bayesdict.variational.updates cimport (
    Row,
    add_pull,
    average_scores,
    best_variance,
    expected_surprise,
    follow_pull,
    prepare_factor,
    room_for_row,
    row_cost,
    row_in,
    set_factor,
    set_log_weights,
    set_metric_root,
    set_shortfalls,
    set_sticks,
    solve_responsibilities,
)

cdef int SADDLE_STEPS = model.SADDLE_STEPS, MOST_MOVES = model.MOST_MOVES
cdef double BALANCE = model.BALANCE


@cython.final
cdef class Views:
    """A state and its data, checked against each other and seen from C."""

    cdef Gate gate
    cdef Svm svm
    cdef Py_ssize_t n, T
    cdef double spent
    cdef const double[:, ::1] X, U
    cdef const Py_ssize_t[::1] labels
    cdef double[:, ::1] r, sticks, duals
    cdef double[:, :, ::1] factors, eta

    def __init__(self, state, data, prior):
        state.check(data)
        self.X, self.n, self.T = data.X, len(data.X), len(state.eta)
        self.U = as_floats("data.U", data.U, self.n, None)
        self.labels = as_indices("data.labels", data.labels, self.n, data.n_classes)
        self.r, self.sticks, self.duals = state.r, state.sticks, state.duals
        self.factors, self.eta = state.factors, state.eta
        self.gate = gate_of(prior.family, self.X.shape[1], state.variance)
        self.svm = svm_of(prior, data.n_classes, self.U.shape[1])


def update_sticks(state: State, data: Data, prior: Prior) -> None:
    """Step 1 of :eq:`variational-round`, in place."""
    cdef Views q = Views(state, data, prior)
    cdef double[::1] counts = state.r.sum(axis=0)
    set_sticks(&q.sticks[0, 0], &counts[0], q.T, state.alpha)


def update_means(state: State, data: Data, prior: Prior) -> None:
    """Step 2 of :eq:`variational-round`, in place."""
    cdef Views q = Views(state, data, prior)
    cdef Py_ssize_t k
    with nogil:
        for k in range(q.T):
            set_factor(&q.gate, &q.factors[k, 0, 0], &q.r[0, k], q.T, &q.X[0, 0], q.n)


def update_variance(state: State, data: Data, prior: Prior) -> None:
    """Step 3 of :eq:`variational-round`, in place."""
    cdef Views q = Views(state, data, prior)
    cdef double[::1] slope = np.empty(q.gate.width)
    if prior.variance:
        state.variance = best_variance(
            &q.gate, &q.r[0, 0], &q.X[0, 0], &q.factors[0, 0, 0], q.n, q.T,
            GammaLaw(prior.variance.shape, prior.variance.rate), &slope[0],
        )


def update_classifiers(state: State, data: Data, prior: Prior) -> None:
    """Step 4 of :eq:`variational-round`, in place."""
    cdef Views q = Views(state, data, prior)
    cdef Py_ssize_t j, k, width = q.svm.width, size = state.eta.size
    cdef double[:, :, ::1] trial = state.eta.copy(), pulls = np.empty_like(state.eta)
    # An empty cluster needs no factorisation: nothing pulls on it, and one step takes it to 0.
    cdef const Py_ssize_t[::1] in_use = np.flatnonzero(state.r.any(axis=0))
    cdef double[:, :, ::1] roots = np.empty((len(in_use), width, width))
    cdef double[:, ::1] metric = np.empty((width, width))
    cdef double[::1] scratch = np.empty(q.svm.n_classes)
    cdef double cost, lowest = INFINITY, kappa = model.stiffness(prior)
    with nogil:
        for j in range(in_use.shape[0]):
            k = in_use[j]
            set_metric_root(
                &roots[j, 0, 0], &metric[0, 0], width, &q.r[0, k], q.T, &q.U[0, 0], q.n, kappa
            )
        for _ in range(SADDLE_STEPS):
            memset(&pulls[0, 0, 0], 0, size * sizeof(double))
            cost = short_dot(&trial[0, 0, 0], &trial[0, 0, 0], size) / (2 * q.svm.nu ** 2)
            cost += 2 * q.svm.c * step_duals(q, trial, pulls, kappa, &scratch[0])
            if cost < lowest:
                lowest = cost
                memcpy(&q.eta[0, 0, 0], &trial[0, 0, 0], size * sizeof(double))
            for j in range(in_use.shape[0]):
                k = in_use[j]
                follow_pull(&q.svm, &trial[k, 0, 0], &pulls[k, 0, 0], &roots[j, 0, 0])
            memcpy(&trial[0, 0, 0], &pulls[0, 0, 0], size * sizeof(double))


cdef double step_duals(
    Views q, double[:, :, ::1] eta, double[:, :, ::1] pulls, double kappa, double* scratch
) except? -1 nogil:
    """One pass moves every row's duals, adds up their pulls, and returns η's total loss."""
    cdef Py_ssize_t i, j, k
    cdef double losses = 0
    cdef double* a
    for i in range(q.n):
        a = &q.duals[i, 0]
        average_scores(&q.svm, scratch, &q.r[i, 0], q.T, &eta[0, 0, 0], &q.U[i, 0])
        losses += hinge(&q.svm, scratch, q.labels[i])
        solve_row(&q.svm, scratch, a, kappa, q.labels[i])
        for j in range(q.svm.n_classes):
            a[j], scratch[j] = scratch[j], 2 * scratch[j] - a[j]
        for k in range(q.T):
            add_pull(&q.svm, &pulls[k, 0, 0], q.r[i, k], &q.U[i, 0], scratch)
        spend(&q.spent, q.T * q.svm.n_scores * (q.svm.width + 10))
    return losses


def update_responsibilities(state: State, data: Data, prior: Prior) -> None:
    """Step 5 of :eq:`variational-round`, in place."""
    cdef Views q = Views(state, data, prior)
    cdef double[:, ::1] slopes = np.empty((q.T, q.gate.width))
    cdef double[::1] offsets = np.empty(q.T), log_weights = np.empty(q.T)
    cdef double[::1] scores = np.empty(q.svm.n_classes)
    cdef double[::1] room = np.empty(room_for_row(q.T, q.svm.n_classes))
    cdef Row row = row_in(&room[0], q.T, q.svm.n_classes)
    cdef Py_ssize_t i, k
    cdef double surprised
    with nogil:
        set_log_weights(&log_weights[0], &q.sticks[0, 0], q.T)
        for k in range(q.T):
            offsets[k] = prepare_factor(&q.gate, &q.factors[k, 0, 0], &slopes[k, 0])
        for i in range(q.n):
            for k in range(q.T):
                # The likelihood's base is left out, since every cluster has the same.
                surprised = expected_surprise(&q.gate, &q.X[i, 0], &slopes[k, 0], offsets[k])
                row.log_gates[k] = log_weights[k] - surprised / q.gate.variance
                score(&q.svm, &scores[0], &q.eta[k, 0, 0], &q.U[i, 0])
                set_shortfalls(&q.svm, &row, k, &scores[0], q.labels[i])
            solve_responsibilities(&q.svm, &row, q.labels[i], MOST_MOVES, BALANCE)
            if row_cost(&q.svm, &row, row.r) <= row_cost(&q.svm, &row, &q.r[i, 0]):
                memcpy(&q.r[i, 0], row.r, q.T * sizeof(double))
            spend(&q.spent, q.T * q.svm.n_classes * (q.svm.width + 1000))
