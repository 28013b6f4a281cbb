# One row's scan over (z, s, t), atom by atom. Every route makes the draws of the reference; they
# differ in how they come by the projections φ_k · r_ik and ψ_k · q_ik. A route takes its structs
# by value, which lets the compiler keep them in registers.

from libc.math cimport copysign, fabs, sqrt

from bayesdict.core.draws cimport bernoulli_from, normal_from
from bayesdict.core.streams cimport NormalQueue, next_normal
from bayesdict.core.vectors cimport add_observed, add_scaled, short_dot, sum_of_squares
from bayesdict.jbdc.conditionals cimport (
    Parabola,
    collapsed_evidence,
    evidence,
    value_at,
    weight_law,
)


cdef extern from "screen.h" nogil:
    enum: SCREEN_BLOCK
    Py_ssize_t first_unsettled(
        Py_ssize_t k, Py_ssize_t end, const double* uniforms, const double* base_log_odds,
        const double* y_curvatures, const double* y_projections,
        const double* h_curvatures, const double* h_projections,
    )
    void prefetch(const void* address)


cdef struct Row:  # What the two channels share of one row.
    Py_ssize_t n_atoms
    const double* logit_pi        # IN (K,) of the row's class
    const double* base_log_odds   # IN (K,) that, plus the offsets of the tabulated parabolas
    const double* uniforms        # IN (K,) one draw for each z
    const Py_ssize_t* active      # IN the atoms that the row used before the scan, in order
    const Py_ssize_t* active_end
    unsigned char* z              # IN/OUT (K,)


cdef struct Half:  # One channel of one row. A route reads only the buffers that it needs.
    Py_ssize_t width
    double lambda_weight, lambda_noise
    const double* atoms            # IN (K, L) Φ
    const double* energies         # IN (K,) φ_k · φ_k, over the row's observed features
    const double* lengths          # IN (K,) |φ_k|
    const double* gram             # IN (K, K) ΦΦᵀ, the upper half
    const double* curvatures       # IN (K,) of the collapsed evidence, for the row's class
    const unsigned char* observed  # IN (L,), or NULL
    const double* normals          # IN (K,) standard normal draws, `stride` apart
    Py_ssize_t stride
    double* weights                # IN/OUT (K,) s
    double* residual               # IN/OUT (L,) the row less all its atoms, 0 in the gaps
    double* residual_squares       # IN/OUT its squared length, which every route keeps true
    double* projections            # IN/OUT (K,) φ_k · r_ik or a bound, for the atoms still to come


cdef inline void scan_printed_by_product(Row row, Half y, Half h) noexcept nogil:
    """:eq:`jbdc-z`, with every projection at hand."""
    cdef Py_ssize_t k
    cdef double phi_r, psi_q, s_fall, t_fall = 0
    cdef bint was, now
    for k in range(row.n_atoms):
        was, phi_r, psi_q = row.z[k], y.projections[k], h.projections[k] if h.width else 0
        now = bernoulli_from(printed_log_odds(row, &y, &h, k, phi_r, psi_q), row.uniforms[k])
        s_fall = redraw_weight(&y, k, was, now, phi_r, y.normals[k * y.stride])
        if h.width:
            t_fall = redraw_weight(&h, k, was, now, psi_q, h.normals[k * h.stride])
        if was or now:
            row.z[k] = now
            correct_projections(&y, k, row.n_atoms, s_fall)
            correct_projections(&h, k, row.n_atoms, t_fall)


cdef inline void scan_collapsed(Row row, Half y, Half h, NormalQueue* queue) noexcept nogil:
    """:eq:`jbdc-collapsed-z`, for the atoms that are on and those that the screen lets through."""
    cdef Py_ssize_t k = next_candidate(&row, &y, &h, 0)
    cdef double phi_r, psi_q, s_fall, t_fall
    cdef bint was, now
    while k < row.n_atoms:
        was = row.z[k]
        phi_r = y.projections[k] if y.gram else project(&y, k, was)
        psi_q = h.projections[k] if h.gram else project(&h, k, was) if h.width else 0
        now = bernoulli_from(collapsed_log_odds(row, &y, &h, k, phi_r, psi_q), row.uniforms[k])
        if was or now:
            row.z[k] = now
            s_fall = redraw_weight(&y, k, was, now, phi_r, normal_if(now, queue))
            if h.width:
                t_fall = redraw_weight(&h, k, was, now, psi_q, normal_if(now, queue))
                correct(&h, k, row.n_atoms, t_fall)
            correct(&y, k, row.n_atoms, s_fall)
        k = next_candidate(&row, &y, &h, k + 1)


cdef inline void scan_printed_lazily(Row row, Half y, Half h) noexcept nogil:
    """:eq:`jbdc-z`, from the residuals. A z that is 0 at its best odds needs no projection."""
    cdef Py_ssize_t k
    cdef double r_length = residual_length(&y), q_length = residual_length(&h)
    cdef double phi_r, psi_q, s_fall, t_fall
    cdef bint was, now
    for k in range(row.n_atoms):
        was, now, phi_r, psi_q = row.z[k], False, 0, 0
        if was or bernoulli_from(
            best_log_odds(row, &y, &h, k, r_length, q_length), row.uniforms[k]
        ):
            phi_r, psi_q = project(&y, k, was), project(&h, k, was)
            now = bernoulli_from(printed_log_odds(row, &y, &h, k, phi_r, psi_q), row.uniforms[k])
        s_fall = redraw_weight(&y, k, was, now, phi_r, y.normals[k * y.stride])
        t_fall = redraw_weight(&h, k, was, now, psi_q, h.normals[k * h.stride])
        if was or now:
            row.z[k] = now
            correct_residual(&y, k, s_fall)
            correct_residual(&h, k, t_fall)
            r_length, q_length = residual_length(&y), residual_length(&h)


cdef inline void scan_printed_with_gaps(Row row, Half y, Half h) noexcept nogil:
    """:eq:`jbdc-masked-z`, from the residuals and the row's own energies."""
    cdef Py_ssize_t k
    cdef double phi_r, psi_q, s_fall, t_fall = 0
    cdef bint was, now
    for k in range(row.n_atoms):
        was = row.z[k]
        phi_r, psi_q = project(&y, k, was), project(&h, k, was) if h.width else 0
        now = bernoulli_from(printed_log_odds(row, &y, &h, k, phi_r, psi_q), row.uniforms[k])
        s_fall = redraw_weight(&y, k, was, now, phi_r, y.normals[k * y.stride])
        if h.width:
            t_fall = redraw_weight(&h, k, was, now, psi_q, h.normals[k * h.stride])
        if was or now:
            row.z[k] = now
            correct_residual(&y, k, s_fall)
            correct_residual(&h, k, t_fall)


cdef inline void scan_collapsed_with_gaps(
    Row row, Half y, Half h, NormalQueue* queue
) noexcept nogil:
    """:eq:`jbdc-masked-collapsed-z`. The row's own energies give it its own parabolas for y."""
    cdef Py_ssize_t k
    cdef double phi_r, psi_q = 0, log_odds, uniform, fall
    cdef Parabola own
    cdef bint was, now
    for k in range(row.n_atoms):
        was, log_odds, uniform = row.z[k], row.base_log_odds[k], row.uniforms[k]
        phi_r = project(&y, k, was)
        if h.width:
            psi_q = project(&h, k, was)
            log_odds += value_at(Parabola(0, h.curvatures[k]), psi_q)
        own = collapsed_evidence(y.energies[k], y.lambda_weight, y.lambda_noise)
        # The offset is negative and costs a logarithm, so try first without it.
        now = bernoulli_from(log_odds + value_at(Parabola(0, own.curvature), phi_r), uniform)
        now = now and bernoulli_from(log_odds + value_at(own, phi_r), uniform)
        if was or now:
            row.z[k] = now
            fall = redraw_weight(&y, k, was, now, phi_r, normal_if(now, queue))
            correct_residual(&y, k, fall)
            if h.width:
                fall = redraw_weight(&h, k, was, now, psi_q, normal_if(now, queue))
                correct_residual(&h, k, fall)


cdef inline double printed_log_odds(
    Row row, const Half* y, const Half* h, Py_ssize_t k, double phi_r, double psi_q
) noexcept nogil:
    return (
        row.logit_pi[k]
        + evidence(y.weights[k], y.energies[k], phi_r, y.lambda_noise)
        + (evidence(h.weights[k], h.energies[k], psi_q, h.lambda_noise) if h.width else 0)
    )


cdef inline double collapsed_log_odds(
    Row row, const Half* y, const Half* h, Py_ssize_t k, double phi_r, double psi_q
) noexcept nogil:
    return (
        row.base_log_odds[k]
        + value_at(Parabola(0, y.curvatures[k]), phi_r)
        + (value_at(Parabola(0, h.curvatures[k]), psi_q) if h.width else 0)
    )


cdef inline Py_ssize_t next_candidate(
    Row* row, const Half* y, const Half* h, Py_ssize_t k
) noexcept nogil:
    """From atom k on, the first that is on or that may switch on; K if there is none."""
    if row.active < row.active_end and row.active[0] < k:
        row.active += 1
    return first_unsettled(
        k, row.active[0] if row.active < row.active_end else row.n_atoms, row.uniforms,
        row.base_log_odds, y.curvatures, y.projections, h.curvatures, h.projections,
    )


cdef inline double best_log_odds(
    Row row, const Half* y, const Half* h, Py_ssize_t k, double r_length, double q_length
) noexcept nogil:
    """The most that an inactive atom's log-odds can be, since |φ · r| ≤ |φ| |r|."""
    cdef double best_phi_r = copysign(y.lengths[k] * r_length, y.weights[k])
    cdef double best_psi_q = copysign(h.lengths[k] * q_length, h.weights[k])
    return printed_log_odds(row, y, h, k, best_phi_r, best_psi_q)


cdef inline double residual_length(const Half* y) noexcept nogil:
    """Rounded up, so that it bounds every inner product as computed."""
    return sqrt(sum_of_squares(y.residual, y.width)) * (1 + 1e-9)


cdef inline double project(const Half* y, Py_ssize_t k, bint active) noexcept nogil:
    """φ_k · r_ik, where r_ik is the full residual plus z s φ_k: :eq:`jbdc-residual`."""
    cdef double own = y.weights[k] * y.energies[k] if active else 0
    return short_dot(y.atoms + k * y.width, y.residual, y.width) + own


cdef inline double redraw_weight(
    const Half* y, Py_ssize_t k, bint was, bint now, double projection, double normal
) noexcept nogil:
    """:eq:`jbdc-s`, :eq:`jbdc-t`, :eq:`jbdc-masked-s`. Returns how far z s has fallen."""
    cdef double new, old = y.weights[k] if was else 0
    y.weights[k] = normal_from(
        weight_law(now, y.energies[k], projection, y.lambda_weight, y.lambda_noise), normal
    )
    new = y.weights[k] if now else 0
    if was or now:
        y.residual_squares[0] += (old - new) * (2 * projection - (old + new) * y.energies[k])
    return old - new


cdef inline double normal_if(bint active, NormalQueue* queue) noexcept nogil:
    """The collapsed scheme draws nothing for an inactive weight, and this 0 makes the weight 0."""
    return next_normal(queue) if active else 0


cdef inline void correct_residual(const Half* y, Py_ssize_t k, double fall) noexcept nogil:
    if y.observed:
        add_observed(y.residual, y.width, y.atoms + k * y.width, fall, y.observed)
    else:
        add_scaled(y.residual, y.width, y.atoms + k * y.width, fall)


cdef inline void correct_projections(
    const Half* y, Py_ssize_t k, Py_ssize_t K, double fall
) noexcept nogil:
    """The residual has gained fall × φ_k, so a later φ_j · r_ij gains fall × φ_j · φ_k."""
    cdef Py_ssize_t first = line_start(k)
    if y.width:
        add_scaled(y.projections + first, K - first, y.gram + k * K + first, fall)


cdef inline Py_ssize_t line_start(Py_ssize_t k) noexcept nogil:
    """Whole vectors are quicker than ragged ends, and the atoms already drawn take no harm."""
    return k - k % 8


cdef inline void correct(const Half* y, Py_ssize_t k, Py_ssize_t K, double fall) noexcept nogil:
    """Whichever the channel keeps. With no ΦΦᵀ, a bound grows by |fall| |φ_j| |φ_k|."""
    if y.gram:
        correct_projections(y, k, K, fall)
        return
    correct_residual(y, k, fall)
    if y.projections:
        add_scaled(y.projections + k, K - k, y.lengths + k, fabs(fall) * y.lengths[k])
