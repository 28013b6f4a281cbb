# One row's scan over (z, s, t), atom by atom. The formulas are in conditionals.pxd.
#
# `uniforms` arrives with one draw for each z, and has room for 4 K more numbers. The printed scans
# take their channels by value, which lets the compiler keep them in registers.

from libc.math cimport copysign, sqrt
from numpy.random cimport bitgen_t

from bayesdict.core.draws cimport (
    bernoulli_from,
    draw_normal,
    fill_uniform,
    normal_from,
    normal_quantiles,
)
from bayesdict.core.linalg cimport add_scaled, short_dot
from bayesdict.jbdc.channel cimport Channel, pass_on
from bayesdict.jbdc.conditionals cimport Parabola, evidence, value_at, weight_law


cdef struct Row:
    Py_ssize_t label
    const double* logit_pi
    unsigned char* z
    double* s
    double* t


cdef inline double printed_log_odds(
    const Channel* y, const Channel* h, Row row, Py_ssize_t k, double phi_r, double psi_q
) noexcept nogil:
    return (
        row.logit_pi[k]
        + evidence(row.s[k], y.energies[k], phi_r, y.lambda_noise)
        + evidence(row.t[k], h.energies[k], psi_q, h.lambda_noise)
    )


cdef inline const double* weight_normals(
    double* uniforms, Py_ssize_t K, bint labelled, bitgen_t* rng
) noexcept nogil:
    """A standard normal draw for each s and t in turn. With no label channel, t's is not drawn."""
    cdef Py_ssize_t k, count = 2 * K if labelled else K
    fill_uniform(uniforms + K, count, rng)
    normal_quantiles(uniforms + 3 * K, uniforms + K, count)
    for k in range(0 if labelled else K - 1, 0, -1):
        uniforms[3 * K + 2 * k] = uniforms[3 * K + k]
    return uniforms + 3 * K


cdef inline double redraw(
    const Channel* half, double* weights, Py_ssize_t k, double lambda_weight, bint was_active,
    bint active, double projection, double normal,
) noexcept nogil:
    """Draw one weight, and return how far z times that weight has fallen."""
    cdef double old = weights[k]
    weights[k] = normal_from(
        weight_law(active, half.energies[k], projection, lambda_weight, half.lambda_noise), normal
    )
    return was_active * old - active * weights[k]


cdef inline void draw_printed(
    Channel y, Channel h, Row row, double* phi_r, double* psi_q, double* uniforms, bitgen_t* rng
) noexcept nogil:
    """With every φ_k · r_ik and ψ_k · q_ik at hand."""
    cdef Py_ssize_t k
    cdef double lambda_s = y.lambda_weight[row.label], lambda_t = h.lambda_weight[row.label]
    cdef const double* normals = weight_normals(uniforms, y.n_atoms, h.width > 0, rng)
    cdef double log_odds, s_fall, t_fall = 0
    cdef bint was, active
    for k in range(y.n_atoms):
        was = row.z[k]
        log_odds = printed_log_odds(&y, &h, row, k, phi_r[k], psi_q[k] if h.width else 0)
        active = bernoulli_from(log_odds, uniforms[k])
        s_fall = redraw(&y, row.s, k, lambda_s, was, active, phi_r[k], normals[2 * k])
        if h.width:
            t_fall = redraw(&h, row.t, k, lambda_t, was, active, psi_q[k], normals[2 * k + 1])
        if active or was:
            pass_on(&y, phi_r, k, s_fall)
            if h.width:
                pass_on(&h, psi_q, k, t_fall)
            row.z[k] = active


cdef inline double length_of(const double* residual, Py_ssize_t width) noexcept nogil:
    """Rounded up, so that it bounds every inner product as computed."""
    return sqrt(short_dot(residual, residual, width)) * (1 + 1e-9)


cdef inline double best_log_odds(
    const Channel* y, const Channel* h, Row row, Py_ssize_t k, double r_length, double q_length
) noexcept nogil:
    """The most that an inactive atom's log-odds can be, since |φ · r| ≤ |φ| |r|."""
    return printed_log_odds(
        y, h, row, k,
        copysign(y.lengths[k] * r_length, row.s[k]), copysign(h.lengths[k] * q_length, row.t[k]),
    )


cdef inline void draw_printed_lazily(
    Channel y, Channel h, Row row, double* r, double* q, double* uniforms, bitgen_t* rng
) noexcept nogil:
    """From the full residuals alone. A z that is 0 even at its best odds needs no inner product."""
    cdef Py_ssize_t k, L = y.width, C = h.width
    cdef double lambda_s = y.lambda_weight[row.label], lambda_t = h.lambda_weight[row.label]
    cdef const double* normals = weight_normals(uniforms, y.n_atoms, h.width > 0, rng)
    cdef double r_length = length_of(r, L), q_length = length_of(q, C)
    cdef double phi_r, psi_q, s_fall, t_fall
    cdef bint was, active
    for k in range(y.n_atoms):
        was, active, phi_r, psi_q = row.z[k], False, 0, 0
        if was or bernoulli_from(best_log_odds(&y, &h, row, k, r_length, q_length), uniforms[k]):
            phi_r = short_dot(y.atoms + k * L, r, L) + was * row.s[k] * y.energies[k]
            psi_q = short_dot(h.atoms + k * C, q, C) + was * row.t[k] * h.energies[k]
            active = bernoulli_from(printed_log_odds(&y, &h, row, k, phi_r, psi_q), uniforms[k])
        s_fall = redraw(&y, row.s, k, lambda_s, was, active, phi_r, normals[2 * k])
        t_fall = redraw(&h, row.t, k, lambda_t, was, active, psi_q, normals[2 * k + 1])
        if active or was:
            add_scaled(r, L, y.atoms + k * L, s_fall)
            add_scaled(q, C, h.atoms + k * C, t_fall)
            r_length, q_length, row.z[k] = length_of(r, L), length_of(q, C), active


cdef inline void draw_collapsed(
    const Channel* y, const Channel* h, Row row, double* phi_r, double* psi_q,
    const double* uniforms, bitgen_t* rng,
) noexcept nogil:
    cdef Py_ssize_t k, K = y.n_atoms
    cdef const Parabola* for_y = y.parabolas + row.label * K
    cdef const Parabola* for_h = h.parabolas + row.label * K
    cdef bint active, labelled = h.width > 0
    cdef double log_odds
    for k in range(K):
        log_odds = row.logit_pi[k] + value_at(for_y[k], phi_r[k])
        if labelled:
            log_odds += value_at(for_h[k], psi_q[k])
        active = bernoulli_from(log_odds, uniforms[k])
        if active or row.z[k]:
            draw_collapsed_weight(y, row.s, k, row.label, row.z[k], active, phi_r, rng)
            if labelled:
                draw_collapsed_weight(h, row.t, k, row.label, row.z[k], active, psi_q, rng)
            row.z[k] = active


cdef inline void draw_collapsed_weight(
    const Channel* half, double* weights, Py_ssize_t k, Py_ssize_t label, bint was_active,
    bint active, double* projections, bitgen_t* rng,
) noexcept nogil:
    cdef double old = weights[k] if was_active else 0, lambda_weight = half.lambda_weight[label]
    weights[k] = 0
    if active:
        weights[k] = draw_normal(
            weight_law(
                True, half.energies[k], projections[k], lambda_weight, half.lambda_noise
            ), rng
        )
    pass_on(half, projections, k, old - weights[k])
