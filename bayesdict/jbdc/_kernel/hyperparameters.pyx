"""The last step of a sweep: π and the precisions, from the sums that the codes left behind."""

import numpy as np

from bayesdict.core.distributions import Gamma
from bayesdict.jbdc._kernel.buffers import FLOAT, INTEGER
from bayesdict.jbdc.trace import Sums

from bayesdict.core.draws cimport GammaLaw, draw_gamma, draw_logit_beta
from bayesdict.core.streams cimport Stream
from bayesdict.jbdc._kernel.channel cimport Channel, Support
from bayesdict.jbdc.conditionals cimport inclusion_probability_law, precision_law


def draw(Channel y, Channel h, counts, state, data, prior, scheme, Stream stream):
    """Draw π, λ_s, λ_t, λ_y and λ_h, and return the sums that the trace needs."""
    cdef Support support = y.support
    cdef Py_ssize_t c, k, N = support.n_rows, C = support.n_classes, K = support.n_atoms
    cdef bint collapsed = scheme == "collapsed"
    n_using = <const Py_ssize_t*> support.read("counts", counts, INTEGER, C, K)
    draw_inclusion_probabilities(support, n_using, prior.a, prior.b, stream)
    n_weights = support.integers(C, zeroed=True)
    for c in range(C):
        for k in range(K):
            if collapsed:
                n_weights[c] += n_using[c * K + k]
            else:
                n_weights[c] += support.class_sizes[c]
    s_squares = draw_weight_precisions(y, n_weights, collapsed, prior.c, prior.d, stream)
    t_squares = draw_weight_precisions(h, n_weights, collapsed, prior.c, prior.d, stream)
    y_squares = total(y.residual_squares, N)
    h_squares = total(h.residual_squares, N)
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


cdef draw_inclusion_probabilities(
    Support support, const Py_ssize_t* counts, double a, double b, Stream stream
):
    """:eq:`jbdc-pi`."""
    cdef Py_ssize_t c, k, count, K = support.n_atoms
    with nogil:
        for c in range(support.n_classes):
            for k in range(K):
                count = counts[c * K + k]
                law = inclusion_probability_law(count, support.class_sizes[c], K, a, b)
                support.logit_pi[c * K + k] = draw_logit_beta(law, &stream.rng)


cdef draw_weight_precisions(
    Channel y, const Py_ssize_t* n_weights, bint collapsed, double shape, double rate, Stream stream
):
    """:eq:`jbdc-lambda-s`, :eq:`jbdc-collapsed-lambda`. Returns Σ (z s)² of each class, (C,)."""
    cdef Py_ssize_t i, c, C = y.support.n_classes
    squares = np.zeros(C)
    active_squares = <double*> y.support.write("squares", squares, FLOAT, C)
    all_squares = y.support.floats(C, zeroed=True)
    if y.width:
        for i in range(y.support.n_rows):
            c = y.support.labels[i]
            active_squares[c] += y.active_squares[i]
            all_squares[c] += y.weight_squares[i]
        for c in range(C):
            counted = active_squares[c] if collapsed else all_squares[c]
            law = precision_law(n_weights[c], counted, shape, rate)
            y.lambda_weight[c] = draw_gamma(law, &stream.rng)
    return squares


cdef double total(const double* terms, Py_ssize_t n) noexcept:
    cdef Py_ssize_t i
    cdef double so_far = 0
    for i in range(n):
        so_far += terms[i]
    return so_far
