"""The last step of a sweep: π and the precisions, from the sums that the codes left behind."""

import numpy as np

from bayesdict.core.distributions import Gamma
from bayesdict.jbdc._kernel.buffers import FLOAT, INTEGER
from bayesdict.jbdc.trace import Sums

from bayesdict.core.draws cimport GammaLaw, draw_gamma, draw_logit_beta
from bayesdict.core.streams cimport Stream
from bayesdict.jbdc._kernel.channel cimport Channel, Usage
from bayesdict.jbdc.conditionals cimport precision_law, usage_law


def draw(Channel y, Channel h, counts, state, data, prior, scheme, Stream stream):
    """Draw π, λ_s, λ_t, λ_y and λ_h, and return the sums that the trace needs."""
    cdef Usage usage = y.usage
    cdef Py_ssize_t c, k, N = usage.n_rows, C = usage.n_classes, K = usage.n_atoms
    cdef bint collapsed = scheme == "collapsed"
    users = <const Py_ssize_t*> usage.read("counts", counts, INTEGER, C, K)
    draw_usage(usage, users, prior.a, prior.b, stream)
    n_weights = usage.integers(C, zeroed=True)
    for c in range(C):
        for k in range(K):
            n_weights[c] += users[c * K + k] if collapsed else usage.class_sizes[c]
    s_squares = draw_weight_precisions(y, n_weights, collapsed, prior.c, prior.d, stream)
    t_squares = draw_weight_precisions(h, n_weights, collapsed, prior.c, prior.d, stream)
    y_squares, h_squares = total(y.residual_squares, N), total(h.residual_squares, N)
    # :eq:`jbdc-lambda-y`, :eq:`jbdc-masked-lambda-y`, :eq:`jbdc-cap`
    cdef GammaLaw law = precision_law(data.n_observed, y_squares, prior.e, prior.f)
    state.lambda_y = draw_below(law, prior.max_lambda_y, stream)
    if h.width:  # :eq:`jbdc-lambda-h`, :eq:`jbdc-cap-h`
        law = precision_law(N * h.width, h_squares, prior.e, prior.f)
        state.lambda_h = draw_below(law, prior.max_lambda_h, stream)
    return Sums(counts, s_squares, t_squares, y_squares, h_squares)


cdef draw_below(GammaLaw law, cap, Stream stream):
    if cap is None:
        return draw_gamma(law, &stream.rng)
    return Gamma(law.shape, law.rate).below(cap).draw(np.random.Generator(stream))


cdef draw_usage(Usage usage, const Py_ssize_t* counts, double a, double b, Stream stream):
    """:eq:`jbdc-pi`."""
    cdef Py_ssize_t c, k, K = usage.n_atoms
    with nogil:
        for c in range(usage.n_classes):
            for k in range(K):
                usage.logit_pi[c * K + k] = draw_logit_beta(
                    usage_law(counts[c * K + k], usage.class_sizes[c], K, a, b), &stream.rng
                )


cdef draw_weight_precisions(
    Channel y, const Py_ssize_t* n_weights, bint collapsed, double shape, double rate, Stream stream
):
    """:eq:`jbdc-lambda-s`, :eq:`jbdc-collapsed-lambda`. Returns Σ (z s)² of each class, (C,)."""
    cdef Py_ssize_t i, c, C = y.usage.n_classes
    squares = np.zeros(C)
    of_active = <double*> y.usage.write("squares", squares, FLOAT, C)
    of_all = y.usage.floats(C, zeroed=True)
    if y.width:
        for i in range(y.usage.n_rows):
            of_active[y.usage.labels[i]] += y.active_squares[i]
            of_all[y.usage.labels[i]] += y.weight_squares[i]
        for c in range(C):
            y.lambda_weight[c] = draw_gamma(
                precision_law(n_weights[c], of_active[c] if collapsed else of_all[c], shape, rate),
                &stream.rng,
            )
    return squares


cdef double total(const double* terms, Py_ssize_t n) noexcept:
    cdef Py_ssize_t i
    cdef double so_far = 0
    for i in range(n):
        so_far += terms[i]
    return so_far
