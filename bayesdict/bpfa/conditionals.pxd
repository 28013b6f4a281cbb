# The one compiled home of the formulas of the shared λ_y and the class score. The rest are JBDC's.
#
# With Σ the covariance of a row under the present support, the sparsity factor S is φᵀΣ⁻¹φ and
# the quality factor Q is φᵀΣ⁻¹x.

from libc.math cimport log, sqrt

from bayesdict.core.draws cimport GammaLaw
from bayesdict.core.vectors cimport add_rows
from bayesdict.jbdc.conditionals cimport precision_law


cdef inline GammaLaw shared_data_precision_law(list n_observed, list squares, double e, double f):
    """λ_y, from each class's observed cells and squared residuals: :eq:`bpfa-lambda-y`."""
    return precision_law(sum(n_observed), sum(squares), e, f)


cdef inline double atom_gain_of(
    double logit_pi, double S, double Q, double lambda_s
) noexcept nogil:
    """What ln p(x, A | c) gains when an atom joins A: :eq:`bpfa-gain`."""
    return logit_pi + Q * Q / (2 * (lambda_s + S)) - log(1 + S / lambda_s) / 2


cdef inline void update_factors(
    Py_ssize_t j, Py_ssize_t step, Py_ssize_t K, double lambda_s, double lambda_y,
    const double* products,   # IN (K,) φ_k · φ_j
    const Py_ssize_t* steps,  # IN (step,) 0, 1, 2, …
    double* overlaps,         # WORK (step,)
    double* every_v,          # IN/OUT (step + 1, K) the v of each earlier step, then of this one
    double* S,                # IN/OUT (K,)
    double* Q,                # IN/OUT (K,)
) noexcept nogil:
    """S and Q once atom j has joined the support: :eq:`bpfa-update`."""
    cdef Py_ssize_t k, t
    cdef double* v = every_v + step * K
    cdef double scale = 1 / sqrt(lambda_s + S[j])
    cdef double weight = Q[j] * scale
    for k in range(K):
        v[k] = lambda_y * scale * products[k]
    for t in range(step):
        overlaps[t] = -every_v[t * K + j] * scale
    add_rows(v, K, every_v, K, steps, overlaps, step)
    for k in range(K):
        S[k] -= v[k] * v[k]
        Q[k] -= v[k] * weight
