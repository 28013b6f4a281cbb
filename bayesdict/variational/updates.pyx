"""The variational updates, compiled.

Each function checks its arguments and calls the formula that the descent also calls.
:mod:`bayesdict.variational.reference` has the plain twins. A cluster's ``factor`` holds the two
parameters of its q(μ) as two rows; the multinomial family ignores the second.
"""

import numpy as np

from bayesdict.core.checks import as_floats, check_count, check_index, check_positive
from bayesdict.core.distributions import Beta
from bayesdict.isvm.families import Family
from bayesdict.isvm.model import Prior
from bayesdict.variational.expectations import Factor, law_of
from bayesdict.variational.model import MOST_MOVES, SHORTFALL_TOLERANCE

from bayesdict.core.linalg cimport cholesky, set_scaled_identity
from bayesdict.isvm._kernel.clusters cimport gate_of
from bayesdict.isvm.conditionals cimport svm_of
from bayesdict.isvm.families cimport log_base


def stick_factors(counts: np.ndarray, alpha: float) -> Beta:
    """The best q(v_k) for all but the last cluster: :eq:`variational-sticks`.

    ``counts`` holds each cluster's total responsibility.
    """
    cdef const double[::1] totals = as_floats("counts", counts, None)
    cdef Py_ssize_t T = check_count("The number of clusters", len(totals), 1)
    cdef double[:, ::1] sticks = np.empty((T - 1, 2))
    set_stick_factors(&sticks[0, 0], &totals[0], T, check_positive("alpha", alpha))
    return Beta(*sticks.base.T)


def expected_log_weights(sticks: np.ndarray) -> np.ndarray:
    """The mean of ln π_k for each cluster: :eq:`variational-weights`.

    ``sticks`` has the two parameters of q(v_k) in a row, for all but the last cluster.
    """
    cdef const double[:, ::1] laws = as_floats("sticks", sticks, None, 2)
    cdef double[::1] log_weights = np.empty(len(laws) + 1)
    set_expected_log_weights(&log_weights[0], &laws[0, 0], len(log_weights))
    return log_weights.base


def mean_factor(family: Family, r: np.ndarray, X: np.ndarray, variance: float) -> Factor:
    """The best q(μ_k), given each row's responsibility for k: :eq:`variational-mu`."""
    cdef const double[:, ::1] rows = as_floats("X", X, None, None)
    cdef const double[::1] shares = as_floats("r", r, len(rows))
    cdef Gate gate = gate_of(family, rows.shape[1], check_positive("variance", variance))
    cdef double[:, ::1] factor = np.empty((2, gate.width))
    set_mean_factor(&gate, &factor[0, 0], &shares[0], 1, &rows[0, 0], len(rows))
    return law_of(family, factor.base)


def expected_log_likelihood(
    family: Family, x: np.ndarray, factor: np.ndarray, variance: float
) -> float:
    """The mean of ln p(x | μ) under one cluster's q(μ): :eq:`variational-likelihood`.

    ``factor`` holds the parameters of q(μ) as two rows. For the Gaussian family they are the mean
    and the precision.
    """
    cdef const double[::1] row = as_floats("x", x, None)
    cdef Gate gate = gate_of(family, len(row), check_positive("variance", variance))
    cdef const double[:, ::1] law = as_floats("factor", factor, 2, gate.width)
    cdef double[::1] slope = np.empty(gate.width)
    cdef double offset = prepare_expected_log_likelihood(&gate, &law[0, 0], &slope[0])
    cdef double terms = expected_log_likelihood_terms(&gate, &row[0], &slope[0], offset)
    return log_base(&gate, &row[0]) + terms / gate.variance


def variance_estimate(r: np.ndarray, X: np.ndarray, factors: np.ndarray, prior: Prior) -> float:
    """The best σ² for the Gaussian family: :eq:`variational-variance`.

    ``r`` has a column for each cluster, and ``factors`` each cluster's mean and precision.
    """
    cdef const double[:, ::1] rows = as_floats("X", X, None, None)
    cdef Gate gate = gate_of(prior.family, rows.shape[1], 1)
    cdef const double[:, :, ::1] laws = as_floats("factors", factors, None, 2, gate.width)
    cdef const double[:, ::1] shares = as_floats("r", r, len(rows), len(laws))
    cdef double[::1] slope = np.empty(gate.width)
    shape, rate = prior.learned("variance")
    return variance_estimate_of(
        &gate, &shares[0, 0], &rows[0, 0], &laws[0, 0, 0], len(rows), len(laws),
        GammaLaw(shape, rate), &slope[0],
    )


def averaged_scores(r: np.ndarray, u: np.ndarray, eta: np.ndarray) -> np.ndarray:
    """The mean under q of one row's score for each class: :eq:`variational-scores`.

    ``eta`` holds every cluster's m_k. With two classes the first score is 0.
    """
    cdef const double[:, :, ::1] weights = as_floats("eta", eta, None, None, None)
    cdef Svm svm = _shaped_like(weights.shape[1], weights.shape[2])
    cdef const double[::1] shares = as_floats("r", r, len(weights))
    cdef const double[::1] row = as_floats("u", u, svm.width)
    cdef double[::1] scores = np.empty(svm.n_classes)
    set_averaged_scores(&svm, &scores[0], &shares[0], len(weights), &weights[0, 0, 0], &row[0])
    return scores.base


def classifier_step(
    eta: np.ndarray, r: np.ndarray, U: np.ndarray, duals: np.ndarray, kappa: float
) -> np.ndarray:
    """One cluster's m_k after a step against these duals: :eq:`variational-classifier`.

    ``duals`` has a column for each class. With two classes ``eta`` has one row, for the second.
    """
    cdef const double[:, ::1] weights = as_floats("eta", eta, None, None)
    cdef Svm svm = _shaped_like(weights.shape[0], weights.shape[1])
    cdef const double[:, ::1] rows = as_floats("U", U, None, svm.width)
    cdef const double[:, ::1] a = as_floats("duals", duals, len(rows), svm.n_classes)
    cdef const double[::1] shares = as_floats("r", r, len(rows))
    cdef double[:, ::1] result = np.zeros_like(weights)
    cdef double[:, ::1] hessian = np.empty((svm.width, svm.width))
    cdef double[:, ::1] root = np.empty((svm.width, svm.width))
    cdef double[::1] u = np.empty(svm.width)
    cdef Py_ssize_t i
    kappa = check_positive("kappa", kappa)
    set_scaled_identity(&hessian[0, 0], svm.width, 1)
    for i in range(len(rows)):
        u[:] = rows[i]
        add_to_classifier_step_hessian(&svm, &hessian[0, 0], &shares[i], &u[0], 1, kappa)
        add_to_classifier_step_sum(&svm, &result[0, 0], shares[i], &rows[i, 0], &a[i, 0])
    cholesky(&root[0, 0], &hessian[0, 0], svm.width)
    set_classifier_step(&svm, &result[0, 0], &weights[0, 0], &root[0, 0])
    return result.base


def responsibilities(
    log_gates: np.ndarray, scores: np.ndarray, label: int, prior: Prior
) -> np.ndarray:
    """One row's best r, given each cluster's g_k and scores: :eq:`variational-r`.

    ``scores`` has a row for each cluster and a column for each class.
    """
    cdef const double[::1] g = as_floats("log_gates", log_gates, None)
    cdef Py_ssize_t k
    cdef Py_ssize_t T = check_count("The number of clusters", len(g), 1)
    cdef const double[:, ::1] f = as_floats("scores", scores, T, None)
    cdef Svm svm = svm_of(prior, f.shape[1], 0)
    cdef double[::1] workspace = np.empty(workspace_size(T, svm.n_classes))
    cdef Row row = row_in(&workspace[0], T, svm.n_classes)
    label = check_index("label", label, svm.n_classes)
    for k in range(T):
        row.log_gates[k] = g[k]
        set_shortfalls(&svm, &row, k, &f[k, 0], label)
    set_responsibilities(&svm, &row, label, MOST_MOVES, SHORTFALL_TOLERANCE)
    return np.array([row.r[k] for k in range(T)])


cdef Svm _shaped_like(Py_ssize_t n_scores, Py_ssize_t width) except *:
    if n_scores in (0, 2) or width == 0:
        raise ValueError("eta needs columns, and for each cluster one row or more than two.")
    return Svm(0, 0, 0, max(n_scores, 2), n_scores, width)
