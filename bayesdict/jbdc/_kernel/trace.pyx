"""The twin of ``trace.traced``, which in NumPy takes longer than a small problem's whole sweep."""

from bayesdict.jbdc._kernel.buffers import FLOAT, INTEGER
from bayesdict.jbdc.trace import log_truncation

from libc.math cimport M_PI, lgamma, log
from scipy.special.cython_special cimport betaln

from bayesdict.core.vectors cimport sum_of_squares
from bayesdict.jbdc._kernel.buffers cimport Buffers
from bayesdict.jbdc._kernel.channel cimport count_classes


def traced(state, data, prior, sums):
    """One entry of ``trace_``, with the log joint of :eq:`jbdc-traced-joint`."""
    cdef Py_ssize_t c, k, m, n_used = 0, n_codes = 0
    cdef Py_ssize_t N = len(data.Y), C = data.n_classes, K = len(state.phi)
    cdef double if_unused, total = 0
    cdef double a = prior.a / K
    cdef double b = prior.b * (K - 1) / K
    cdef Buffers work = Buffers.__new__(Buffers)
    counts = <const Py_ssize_t*> work.read("sums.counts", sums.counts, INTEGER, C, K)
    labels = <const Py_ssize_t*> work.read("labels", data.labels, INTEGER, N)
    sizes = count_classes(work, labels, N, C)
    n_active = work.integers(C, zeroed=True)
    is_used = work.integers(K, zeroed=True)
    for c in range(C):
        # Most counts are 0: take that term for all, then correct the others.
        if_unused = betaln(a, b + sizes[c])
        total += K * (if_unused - betaln(a, b))
        for k in range(K):
            m = counts[c * K + k]
            if m:
                total += betaln(a + m, b + (sizes[c] - m)) - if_unused
                n_active[c] += m
                is_used[k] = True
        n_codes += n_active[c]
    for k in range(K):
        n_used += is_used[k]
    total += log_atoms(work, state.phi, prior.lambda_phi)
    total += log_weights(work, n_active, C, state.lambda_s, sums.s_squares, prior)
    total += log_noise(data.n_observed, state.lambda_y, sums.y_squares, prior.max_lambda_y, prior)
    entry = {
        "log_joint": total,
        "lambda_y": state.lambda_y,
        "lambda_s": state.lambda_s.copy(),
        "atoms_in_use": n_used,
        "atoms_per_row": n_codes / <double> N,
    }
    if data.label_channel:
        total += log_atoms(work, state.psi, prior.lambda_psi)
        total += log_weights(work, n_active, C, state.lambda_t, sums.t_squares, prior)
        total += log_noise(data.H.size, state.lambda_h, sums.h_squares, prior.max_lambda_h, prior)
        entry |= {"log_joint": total, "lambda_h": state.lambda_h, "lambda_t": state.lambda_t.copy()}
    return entry


cdef double log_atoms(Buffers work, atoms, double precision):
    cdef Py_ssize_t k, K = atoms.shape[0], L = atoms.shape[1]
    cdef double squares = 0
    cells = <const double*> work.read("atoms", atoms, FLOAT, K, L)
    for k in range(K):
        squares += sum_of_squares(cells + k * L, L)
    return log_normals(K * L, precision, squares)


cdef double log_weights(
    Buffers work, const Py_ssize_t* n_active, Py_ssize_t C, lambdas, weight_squares, prior
):
    """The active weights and their precisions."""
    cdef Py_ssize_t c
    cdef double total = 0, shape = prior.c, rate = prior.d
    precisions = <const double*> work.read("precisions", lambdas, FLOAT, C)
    squares = <const double*> work.read("squares", weight_squares, FLOAT, C)
    for c in range(C):
        total += log_normals(n_active[c], precisions[c], squares[c])
        total += log_gamma_density(precisions[c], shape, rate)
    return total


cdef double log_noise(double n_cells, double precision, double squares, cap, prior):
    """The residuals and their precision."""
    total = log_normals(n_cells, precision, squares)
    total += log_gamma_density(precision, prior.e, prior.f)
    if cap is not None:
        total += log_truncation(precision, cap, prior)
    return total


cdef inline double log_normals(double n, double precision, double squares) noexcept:
    return (n * (log(precision) - log(2 * M_PI)) - precision * squares) / 2


cdef inline double log_gamma_density(double precision, double shape, double rate) noexcept:
    return shape * log(rate) - lgamma(shape) + (shape - 1) * log(precision) - rate * precision
