"""M2DPM's three steps, compiled: loops only. The formulas are in updates.pxd."""

import numpy as np

from bayesdict.core.checks import check_layout
from bayesdict.isvm.model import Data
from bayesdict.isvm.wide import most_members
from bayesdict.m2dpm import model
from bayesdict.m2dpm.model import Settings, State

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from bayesdict.core.interrupts cimport check_interrupt_after
from bayesdict.core.vectors cimport add_scaled, short_dot
from bayesdict.isvm._kernel.classifier cimport ClassifierLaw
from bayesdict.isvm._kernel.clusters cimport Clusters
from bayesdict.isvm.conditionals cimport Svm, BinaryProblem, set_class_scores
from bayesdict.isvm.families cimport least_energy
from bayesdict.m2dpm.updates cimport (
    Newborn,
    assignment_cost_of,
    classifier_cost_of,
    newborn_of,
    set_cluster_centre,
    set_newborn,
    set_reweighted_classifier,
    set_row_duals,
)

cdef int REWEIGHTINGS = model.REWEIGHTINGS
cdef int EPOCHS = model.EPOCHS
cdef double SMALLEST_OMEGA = model.SMALLEST_OMEGA


def update_centres(state: State, data: Data, settings: Settings) -> None:
    """Step 1 of :eq:`m2dpm-round`, in place."""
    cdef Clusters clusters = Clusters(state, data, settings, variance=1)
    cdef Py_ssize_t k
    clusters.sum_rows()
    for k in range(clusters.count):
        set_cluster_centre(
            &clusters.gate, &clusters.mu[k, 0], clusters.sizes[k], &clusters.totals[k, 0]
        )
    clusters.write_to(state)


def update_classifiers(state: State, data: Data, settings: Settings) -> None:
    """Step 2 of :eq:`m2dpm-round`, in place."""
    cdef Clusters clusters = Clusters(state, data, settings, variance=1)
    cdef double[:, ::1] duals = duals_of(state, data)
    cdef Svm* svm = &clusters.svm
    cdef ClassifierLaw law
    if svm.n_classes == 2:
        few = most_members(data.U, settings.c, settings.nu)
        law = ClassifierLaw(settings, svm.width, clusters.n_rows, few)
    # Scratch space. A BinaryProblem is two doubles.
    cdef double[::1] trial = np.empty(clusters.eta.shape[1])
    cdef double[::1] omega = np.empty(clusters.n_rows)
    cdef double[:, ::1] pairs = np.empty((clusters.n_rows, 2))
    cdef BinaryProblem* problems = <BinaryProblem*> &pairs[0, 0]
    cdef double[:, ::1] scratch = np.empty((2, svm.n_classes))
    cdef double* scores = &clusters.scores[0]
    # The cluster in hand.
    cdef double* eta
    cdef const double* U
    cdef const Py_ssize_t* labels
    cdef const Py_ssize_t* rows
    cdef Py_ssize_t k, first, count
    cdef Py_ssize_t n_bytes = clusters.eta.strides[0]
    cdef double old_cost, new_cost
    cdef double work_done = 0
    with nogil:
        clusters.group()
        for k in range(clusters.count):
            first = clusters.starts[k]
            count = clusters.sizes[k]
            eta = &clusters.eta[k, 0]
            U = &clusters.grouped_U[first, 0]
            labels = &clusters.grouped_labels[first]
            rows = &clusters.grouped_rows[first]
            if svm.n_classes == 2:
                memcpy(&trial[0], eta, n_bytes)
                law.set_rows(U, count)
                for _ in range(REWEIGHTINGS):
                    set_reweighted_classifier(
                        svm, &trial[0], law, labels, SMALLEST_OMEGA, problems, &omega[0]
                    )
            else:
                dual_coordinate_descent(
                    svm, &trial[0], duals, rows, U, labels, count, scratch, &work_done
                )
            old_cost = classifier_cost_of(svm, eta, U, labels, count, scores)
            new_cost = classifier_cost_of(svm, &trial[0], U, labels, count, scores)
            if new_cost <= old_cost:
                memcpy(eta, &trial[0], n_bytes)
    clusters.write_to(state)


cdef int dual_coordinate_descent(
    const Svm* svm, double* eta, double[:, ::1] duals, const Py_ssize_t* rows, const double* U,
    const Py_ssize_t* labels, Py_ssize_t count, double[:, ::1] scratch, double* work_done,
) except -1 nogil:
    """Improve the duals of one cluster's rows, one row at a time, and set η to match them."""
    cdef Py_ssize_t i, j
    cdef Py_ssize_t width = svm.width
    cdef double* scores = &scratch[0, 0]
    cdef double* best = &scratch[1, 0]
    cdef const double* u
    cdef double* a
    cdef double q
    memset(eta, 0, svm.n_classes * width * sizeof(double))
    for i in range(count):
        for j in range(svm.n_classes):
            add_scaled(eta + j * width, width, U + i * width, duals[rows[i], j])
    for _ in range(EPOCHS):
        for i in range(count):
            u = U + i * width
            a = &duals[rows[i], 0]
            q = short_dot(u, u, width)
            if q == 0:
                continue  # A row of zeros cannot move η.
            set_class_scores(svm, scores, eta, u)
            set_row_duals(svm, best, a, scores, q, labels[i])
            for j in range(svm.n_classes):
                if best[j] != a[j]:
                    add_scaled(eta + j * width, width, u, best[j] - a[j])
                    a[j] = best[j]
            check_interrupt_after(work_done, svm.n_classes * (width + 100))
    return 0


def update_assignments(state: State, data: Data, settings: Settings) -> None:
    """Step 3 of :eq:`m2dpm-round`, in place."""
    cdef Clusters clusters = Clusters(state, data, settings, variance=1)
    cdef double[:, ::1] duals = duals_of(state, data)
    cdef Svm* svm = &clusters.svm
    cdef double gate_weight = settings.gate_weight
    cdef double penalty = settings.penalty
    cdef Py_ssize_t i, k, home, best, label
    cdef const double* x
    cdef const double* u
    cdef double baseline, divergence, loss, cost, lowest
    cdef double work_done = 0
    cdef Newborn newborn
    with nogil:
        for i in range(clusters.n_rows):
            x = &clusters.X[i, 0]
            u = &clusters.U[i, 0]
            label = clusters.labels[i]
            # Take the row out of its cluster.
            home = clusters.z[i]
            if clusters.sizes[home] == 1 and penalty == INFINITY:
                continue  # Its cluster could not be born again.
            clusters.sizes[home] -= 1
            if clusters.sizes[home] == 0:
                clusters.remove(home)
                home = clusters.count
            # Find the cheapest cluster. A tie leaves the row at home.
            baseline = least_energy(&clusters.gate, x)
            newborn = newborn_of(svm, short_dot(u, u, svm.width), penalty)
            best = home
            lowest = newborn.cost
            if home < clusters.count:
                divergence = clusters.energy_at(home, x) - baseline
                loss = clusters.loss(&clusters.eta[home, 0], u, label)
                lowest = assignment_cost_of(svm, gate_weight, divergence, loss)
            for k in range(clusters.count):
                divergence = clusters.energy_at(k, x) - baseline
                # A loss can only add to the cost, so most clusters are ruled out without one.
                if k != home and assignment_cost_of(svm, gate_weight, divergence, 0) < lowest:
                    loss = clusters.loss(&clusters.eta[k, 0], u, label)
                    cost = assignment_cost_of(svm, gate_weight, divergence, loss)
                    if cost < lowest:
                        best = k
                        lowest = cost
            if newborn.cost < lowest:
                best = clusters.count
            # Put the row there.
            if best == clusters.count:
                clusters.add()
                set_cluster_centre(&clusters.gate, &clusters.mu[best, 0], 1, x)
                clusters.refresh(best)
                set_newborn(svm, &clusters.eta[best, 0], u, label, newborn.tau)
            if best != home:
                duals[i, :] = 0
            clusters.z[i] = best
            clusters.sizes[best] += 1
            check_interrupt_after(&work_done, clusters.count * (clusters.eta.shape[1] + 100))
    clusters.write_to(state)


cdef duals_of(state, data):
    check_layout("state.duals", state.duals, np.float64, len(data.X), data.n_classes)
    return state.duals
