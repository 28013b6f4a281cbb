"""M2DPM's updates, compiled.

Each function checks its arguments and calls the formula that the descent also calls.
:mod:`bayesdict.m2dpm.reference` has the plain twins. One cluster's ``eta`` has a single row for two
classes, and otherwise a row for each class.
"""

import numpy as np

from bayesdict.core.checks import as_floats, as_indices, check_count, check_index, check_positive
from bayesdict.isvm.conditionals import divergence
from bayesdict.isvm.families import Family
from bayesdict.m2dpm.model import SMALLEST_OMEGA, Settings

from bayesdict.isvm._kernel.clusters cimport gate_of
from bayesdict.isvm.conditionals cimport svm_of


def cluster_centre(family: Family, count: int, total: np.ndarray) -> np.ndarray:
    """The best μ_k, given the count and the sum of its rows: :eq:`m2dpm-centre`."""
    cdef const double[::1] sums = as_floats("total", total, None)
    cdef Gate gate = gate_of(family, len(sums), 1)
    cdef double[::1] mu = np.empty(len(sums))
    set_cluster_centre(&gate, &mu[0], check_count("count", count, 1), &sums[0])
    return mu.base


def classifier_cost(
    eta: np.ndarray, U: np.ndarray, labels: np.ndarray, settings: Settings
) -> float:
    """The terms of J that involve one cluster's classifier: :eq:`m2dpm-classifier-cost`."""
    cdef const double[:, ::1] weights = as_floats("eta", eta, None, None)
    cdef Svm svm = _svm(settings, weights.shape[0], weights.shape[1])
    cdef const double[:, ::1] rows = as_floats("U", U, None, svm.width)
    cdef const Py_ssize_t[::1] y = as_indices("labels", labels, len(rows), svm.n_classes)
    cdef double[::1] scores = np.empty(svm.n_classes)
    return classifier_cost_of(&svm, &weights[0, 0], &rows[0, 0], &y[0], len(rows), &scores[0])


def reweighted_classifier(
    eta: np.ndarray, U: np.ndarray, labels: np.ndarray, settings: Settings
) -> np.ndarray:
    """One reweighting step for a cluster with two classes: :eq:`m2dpm-reweight`."""
    cdef double[:, ::1] weights = as_floats("eta", eta, 1, None).copy()
    cdef Svm svm = _svm(settings, 1, weights.shape[1])
    cdef const double[:, ::1] rows = as_floats("U", U, None, svm.width)
    cdef const Py_ssize_t[::1] y = as_indices("labels", labels, len(rows), 2)
    cdef double[:, ::1] pairs = np.empty((len(rows), 2))
    cdef double[::1] omega = np.empty(len(rows))
    cdef BinaryProblem* problems = <BinaryProblem*> &pairs[0, 0]
    cdef ClassifierLaw law = ClassifierLaw(settings, svm.width, len(rows), 0)
    law.set_rows(&rows[0, 0], len(rows))
    set_reweighted_classifier(&svm, &weights[0, 0], law, &y[0], SMALLEST_OMEGA, problems, &omega[0])
    return weights.base


def row_duals(
    duals: np.ndarray, scores: np.ndarray, q: float, label: int, settings: Settings
) -> np.ndarray:
    """One row's best dual variables, with the other rows' held fixed: :eq:`m2dpm-dual`."""
    cdef const double[::1] f = as_floats("scores", scores, None)
    cdef const double[::1] old = as_floats("duals", duals, len(f))
    cdef Svm svm = svm_of(settings, len(f), 0)
    cdef double[::1] best = np.empty(len(f))
    label = check_index("label", label, len(f))
    set_row_duals(&svm, &best[0], &old[0], &f[0], check_positive("q", q), label)
    return best.base


def newborn(
    u: np.ndarray, label: int, n_classes: int, settings: Settings
) -> tuple[np.ndarray, float]:
    """The best classifier for a cluster of one row, and Q(new): :eq:`m2dpm-newborn`."""
    cdef const double[::1] row = as_floats("u", u, None)
    cdef Svm svm = svm_of(settings, check_count("n_classes", n_classes, 2), len(row))
    cdef Newborn best = newborn_of(&svm, np.dot(row, row), settings.penalty)
    cdef double[:, ::1] eta = np.empty((svm.n_scores, svm.width))
    set_newborn(&svm, &eta[0, 0], &row[0], check_index("label", label, n_classes), best.tau)
    return eta.base, best.cost


def assignment_costs(
    x: np.ndarray, u: np.ndarray, label: int, mu: np.ndarray, eta: np.ndarray, settings: Settings
) -> np.ndarray:
    """Q(k) for each of the K clusters, and last Q(new): :eq:`m2dpm-assignment`."""
    mu = as_floats("mu", mu, None, None)
    cdef const double[:, :, ::1] weights = as_floats("eta", eta, len(mu), None, None)
    cdef Svm svm = _svm(settings, weights.shape[1], weights.shape[2])
    cdef const double[::1] row = as_floats("u", u, svm.width)
    cdef double[::1] scores = np.empty(svm.n_classes)
    cdef Py_ssize_t k
    cdef Py_ssize_t y = check_index("label", label, svm.n_classes)
    costs = []
    for k in range(len(mu)):
        set_class_scores(&svm, &scores[0], &weights[k, 0, 0], &row[0])
        loss = hinge_loss_of(&svm, &scores[0], y)
        distance = divergence(settings.family, x, mu[k])
        costs.append(assignment_cost_of(&svm, settings.gate_weight, distance, loss))
    _, new_cost = newborn(u, y, svm.n_classes, settings)
    return np.array([*costs, new_cost])


cdef Svm _svm(settings, Py_ssize_t n_scores, Py_ssize_t width) except *:
    if n_scores in (0, 2) or width == 0:
        raise ValueError("A cluster's eta must have columns, and one row or more than two.")
    return svm_of(settings, max(n_scores, 2), width)
