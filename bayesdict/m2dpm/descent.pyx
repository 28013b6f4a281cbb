"""M2DPM's three steps, compiled: loops only. The formulas are in updates.pxd."""

import numpy as np

from bayesdict.core.checks import check_layout
from bayesdict.isvm.model import Data
from bayesdict.isvm.wide import most_members
from bayesdict.m2dpm import model
from bayesdict.m2dpm.model import Settings, State

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from bayesdict.core.pace cimport spend
from bayesdict.core.vectors cimport add_scaled, short_dot
from bayesdict.isvm._kernel.classifier cimport ClassifierLaw
from bayesdict.isvm._kernel.clusters cimport Clusters
from bayesdict.isvm.conditionals cimport Svm, Target, score
from bayesdict.isvm.families cimport least_surprise
from bayesdict.m2dpm.updates cimport (
    Newborn,
    best_newborn,
    reweight,
    seat_cost,
    set_centre,
    set_newborn,
    solve_row,
    svm_cost,
)

cdef int REWEIGHTINGS = model.REWEIGHTINGS, EPOCHS = model.EPOCHS
cdef double SMALLEST_OMEGA = model.SMALLEST_OMEGA


def update_centres(state: State, data: Data, settings: Settings) -> None:
    """Step 1 of :eq:`m2dpm-round`, in place."""
    cdef Clusters clusters = Clusters(state, data, settings, 1)
    cdef Py_ssize_t k
    clusters.add_up()
    for k in range(clusters.count):
        set_centre(&clusters.gate, &clusters.mu[k, 0], clusters.sizes[k], &clusters.totals[k, 0])
    clusters.write_to(state)


def update_classifiers(state: State, data: Data, settings: Settings) -> None:
    """Step 2 of :eq:`m2dpm-round`, in place."""
    cdef Clusters clusters = Clusters(state, data, settings, 1)
    cdef double[:, ::1] duals = duals_of(state, data)
    cdef Svm* svm = &clusters.svm
    cdef const Py_ssize_t[::1] rows = clusters.grouped_rows, y = clusters.grouped_labels
    cdef double[:, ::1] pairs = np.empty((clusters.n_rows, 2))
    cdef double[::1] omega = np.empty(clusters.n_rows), trial = np.empty(clusters.eta.shape[1])
    cdef ClassifierLaw law
    if svm.n_classes == 2:
        few = most_members(data.U, settings.c, settings.nu)
        law = ClassifierLaw(settings, svm.width, clusters.n_rows, few)
    cdef Target* targets = <Target*> &pairs[0, 0]
    cdef double* scores = &clusters.scores[0]
    cdef double* old
    cdef double spent = 0
    cdef const double* u
    cdef Py_ssize_t k, first, count, n_bytes = clusters.eta.strides[0]
    with nogil:
        clusters.group()
        for k in range(clusters.count):
            first, count = clusters.starts[k], clusters.sizes[k]
            old, u = &clusters.eta[k, 0], &clusters.grouped_U[first, 0]
            if svm.n_classes == 2:
                memcpy(&trial[0], old, n_bytes)
                law.take(u, count)
                for _ in range(REWEIGHTINGS):
                    reweight(
                        svm, targets, &omega[0], &trial[0], u, &y[first], count, SMALLEST_OMEGA
                    )
                    law.draw(&trial[0], targets, &omega[0], NULL)
            else:
                descend_in_dual(
                    svm, &trial[0], duals, &rows[first], u, &y[first], count, scores, &spent
                )
            if (
                svm_cost(svm, &trial[0], u, &y[first], count, scores)
                <= svm_cost(svm, old, u, &y[first], count, scores)
            ):
                memcpy(old, &trial[0], n_bytes)
    clusters.write_to(state)


cdef int descend_in_dual(
    const Svm* svm, double* eta, double[:, ::1] duals, const Py_ssize_t* rows, const double* U,
    const Py_ssize_t* labels, Py_ssize_t count, double* scratch, double* spent,
) except -1 nogil:
    cdef Py_ssize_t i, j, width = svm.width
    cdef const double* u
    cdef double* a
    cdef double q
    memset(eta, 0, svm.n_classes * width * sizeof(double))
    for i in range(count):
        for j in range(svm.n_classes):
            add_scaled(eta + j * width, width, U + i * width, duals[rows[i], j])
    for _ in range(EPOCHS):
        for i in range(count):
            u, a = U + i * width, &duals[rows[i], 0]
            q = short_dot(u, u, width)
            if q == 0:
                continue
            score(svm, scratch, eta, u)
            solve_row(svm, scratch, a, q, labels[i])
            for j in range(svm.n_classes):
                if scratch[j] != a[j]:
                    add_scaled(eta + j * width, width, u, scratch[j] - a[j])
                    a[j] = scratch[j]
            spend(spent, svm.n_classes * (width + 100))
    return 0


def update_assignments(state: State, data: Data, settings: Settings) -> None:
    """Step 3 of :eq:`m2dpm-round`, in place."""
    cdef Clusters clusters = Clusters(state, data, settings, 1)
    cdef double[:, ::1] duals = duals_of(state, data)
    cdef Svm* svm = &clusters.svm
    cdef double gate_weight = settings.gate_weight, penalty = settings.penalty
    cdef Py_ssize_t i, k, home, best, label
    cdef const double* x
    cdef const double* u
    cdef double least, lowest, distance, loss, spent = 0
    cdef Newborn newborn
    with nogil:
        for i in range(clusters.n_rows):
            x, u = &clusters.X[i, 0], &clusters.U[i, 0]
            home, label = clusters.z[i], clusters.labels[i]
            if clusters.sizes[home] == 1 and penalty == INFINITY:
                continue  # Its cluster could not be born again.
            clusters.sizes[home] -= 1
            if clusters.sizes[home] == 0:
                clusters.remove(home)
                home = clusters.count
            least = least_surprise(&clusters.gate, x)
            newborn = best_newborn(svm, short_dot(u, u, svm.width), penalty)
            best, lowest = home, newborn.cost
            if home < clusters.count:
                loss = clusters.loss(&clusters.eta[home, 0], u, label)
                lowest = seat_cost(svm, gate_weight, clusters.surprise_at(home, x) - least, loss)
            for k in range(clusters.count):
                distance = clusters.surprise_at(k, x) - least
                # A loss can only add to the cost, so most clusters are ruled out without one.
                if k != home and seat_cost(svm, gate_weight, distance, 0) < lowest:
                    loss = clusters.loss(&clusters.eta[k, 0], u, label)
                    if seat_cost(svm, gate_weight, distance, loss) < lowest:
                        best, lowest = k, seat_cost(svm, gate_weight, distance, loss)
            if newborn.cost < lowest:
                best = clusters.count
            if best == clusters.count:
                clusters.add()
                set_centre(&clusters.gate, &clusters.mu[best, 0], 1, x)
                clusters.refresh(best)
                set_newborn(svm, &clusters.eta[best, 0], u, label, newborn.tau)
            if best != home:
                duals[i, :] = 0
            clusters.z[i] = best
            clusters.sizes[best] += 1
            spend(&spent, clusters.count * (clusters.eta.shape[1] + 100))
    clusters.write_to(state)


cdef duals_of(state, data):
    check_layout("state.duals", state.duals, np.float64, len(data.X), data.n_classes)
    return state.duals
