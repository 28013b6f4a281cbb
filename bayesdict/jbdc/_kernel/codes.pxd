# One row's scan over (z, s, t), atom by atom. Every route makes the draws of the reference; they
# differ in how they come by the projections φ_k · r_ik and ψ_k · q_ik. A route takes its structs
# by value, which lets the compiler keep them in registers.
#
# Read `scan_printed_by_product` first. The route by bounds has no scan of its own: it is the route
# by product with no ΦΦᵀ, and differs only in `exact_projection` and `correct`.

from libc.math cimport copysign, fabs, sqrt

from bayesdict.core.draws cimport bernoulli_from, normal_from
from bayesdict.core.streams cimport SFC64, next_normal
from bayesdict.core.vectors cimport add_observed, add_scaled, short_dot, sum_of_squares
from bayesdict.jbdc.conditionals cimport (
    Parabola,
    collapsed_inclusion_law,
    collapsed_inclusion_term,
    inclusion_law,
    weight_law,
)


cdef extern from "screen.h" nogil:
    enum: SCREEN_BLOCK
    Py_ssize_t first_candidate(
        Py_ssize_t k, Py_ssize_t end, const double* uniforms, const double* base_log_odds,
        const double* y_curvatures, const double* y_projections,
        const double* h_curvatures, const double* h_projections,
    )


cdef struct Row:  # What the two channels share of one row.
    Py_ssize_t n_atoms
    const double* logit_pi        # IN (K,) of the row's class
    const double* base_log_odds   # IN (K,) that, plus the offsets of the tabulated parabolas
    const double* uniforms        # IN (K,) one draw for each z
    const Py_ssize_t* active      # IN the atoms that the row used before the scan, in order
    const Py_ssize_t* active_end
    unsigned char* z              # IN/OUT (K,)


cdef struct ChannelRow:  # One channel of one row. A route reads only the buffers that it needs.
    Py_ssize_t width
    double lambda_weight, lambda_noise
    double inactive_sd             # The standard deviation of `weight_law` where z is 0
    const double* atoms            # IN (K, L) Φ
    const double* squared_norms    # IN (K,) φ_k · φ_k, over the row's observed features
    const double* lengths          # IN (K,) |φ_k|
    const double* gram             # IN (K, K) ΦΦᵀ, the upper half
    const double* curvatures       # IN (K,) of the collapsed log-odds, for the row's class
    const unsigned char* observed  # IN (L,), or NULL
    const double* normals          # IN (K,) standard normal draws, `stride` apart
    Py_ssize_t stride
    double* weights                # IN/OUT (K,) s
    double* residual               # IN/OUT (L,) the row less all its atoms, 0 in the gaps
    double* residual_squares       # IN/OUT its squared length, which every route keeps true
    double* projections            # IN/OUT (K,) φ_k · r_ik or a bound, for the atoms still to come


cdef inline void scan_printed_by_product(Row row, ChannelRow y, ChannelRow h) noexcept nogil:
    """:eq:`jbdc-z`, with every projection at hand."""
    cdef Py_ssize_t k
    cdef double phi_r, psi_q = 0, s_change, t_change = 0
    cdef bint was_on, is_on
    for k in range(row.n_atoms):
        was_on = row.z[k]
        phi_r = y.projections[k]
        if h.width:
            psi_q = h.projections[k]
        is_on = bernoulli_from(inclusion_at(row, &y, &h, k, phi_r, psi_q), row.uniforms[k])
        s_change = redraw_weight(&y, k, was_on, is_on, phi_r, y.normals[k * y.stride])
        if h.width:
            t_change = redraw_weight(&h, k, was_on, is_on, psi_q, h.normals[k * h.stride])
        if was_on or is_on:
            row.z[k] = is_on
            correct_projections(&y, k, row.n_atoms, s_change)
            correct_projections(&h, k, row.n_atoms, t_change)


cdef inline void scan_collapsed(Row row, ChannelRow y, ChannelRow h, SFC64* stream) noexcept nogil:
    """:eq:`jbdc-collapsed-z`, for the atoms that are on and those that the screen lets through."""
    cdef Py_ssize_t k = next_candidate(&row, &y, &h, 0)
    cdef double phi_r, psi_q = 0, log_odds, s_change, t_change
    cdef bint was_on, is_on
    while k < row.n_atoms:
        was_on = row.z[k]
        phi_r = exact_projection(&y, k, was_on)
        if h.width:
            psi_q = exact_projection(&h, k, was_on)
        log_odds = collapsed_inclusion_law(
            row.base_log_odds[k], tabulated_term(&y, k), tabulated_term(&h, k), phi_r, psi_q
        )
        is_on = bernoulli_from(log_odds, row.uniforms[k])
        if was_on or is_on:
            row.z[k] = is_on
            s_change = redraw_weight(&y, k, was_on, is_on, phi_r, normal_if(is_on, stream))
            correct(&y, k, row.n_atoms, s_change)
            if h.width:
                t_change = redraw_weight(&h, k, was_on, is_on, psi_q, normal_if(is_on, stream))
                correct(&h, k, row.n_atoms, t_change)
        k = next_candidate(&row, &y, &h, k + 1)


cdef inline void scan_printed_lazily(Row row, ChannelRow y, ChannelRow h) noexcept nogil:
    """:eq:`jbdc-z`, from the residuals. A z that is 0 at its best odds needs no projection."""
    cdef Py_ssize_t k
    cdef double r_length = residual_length(&y)
    cdef double q_length = residual_length(&h)
    cdef double bound, phi_r = 0, psi_q = 0, s_change, t_change
    cdef bint was_on, is_on
    for k in range(row.n_atoms):
        was_on = row.z[k]
        is_on = False
        bound = inclusion_bound(row, &y, &h, k, r_length, q_length)
        if was_on or bernoulli_from(bound, row.uniforms[k]):
            phi_r = project(&y, k, was_on)
            psi_q = project(&h, k, was_on)
            is_on = bernoulli_from(inclusion_at(row, &y, &h, k, phi_r, psi_q), row.uniforms[k])
        # An atom that stays off draws its weights from their prior, and reads no projection.
        s_change = redraw_weight(&y, k, was_on, is_on, phi_r, y.normals[k * y.stride])
        t_change = redraw_weight(&h, k, was_on, is_on, psi_q, h.normals[k * h.stride])
        if was_on or is_on:
            row.z[k] = is_on
            correct_residual(&y, k, s_change)
            correct_residual(&h, k, t_change)
            r_length = residual_length(&y)
            q_length = residual_length(&h)


cdef inline void scan_printed_with_gaps(Row row, ChannelRow y, ChannelRow h) noexcept nogil:
    """:eq:`jbdc-masked-z`, from the residuals and the row's own squared norms."""
    cdef Py_ssize_t k
    cdef double phi_r, psi_q = 0, s_change, t_change = 0
    cdef bint was_on, is_on
    for k in range(row.n_atoms):
        was_on = row.z[k]
        phi_r = project(&y, k, was_on)
        if h.width:
            psi_q = project(&h, k, was_on)
        is_on = bernoulli_from(inclusion_at(row, &y, &h, k, phi_r, psi_q), row.uniforms[k])
        s_change = redraw_weight(&y, k, was_on, is_on, phi_r, y.normals[k * y.stride])
        if h.width:
            t_change = redraw_weight(&h, k, was_on, is_on, psi_q, h.normals[k * h.stride])
        if was_on or is_on:
            row.z[k] = is_on
            correct_residual(&y, k, s_change)
            correct_residual(&h, k, t_change)


cdef inline void scan_collapsed_with_gaps(
    Row row, ChannelRow y, ChannelRow h, SFC64* stream
) noexcept nogil:
    """:eq:`jbdc-masked-collapsed-z`. Each row has norms, and so parabolas, of its own for y."""
    cdef Py_ssize_t k
    cdef double phi_r, psi_q = 0, bound, log_odds, s_change, t_change
    cdef Parabola y_term, h_term
    cdef bint was_on, is_on
    for k in range(row.n_atoms):
        was_on = row.z[k]
        phi_r = project(&y, k, was_on)
        if h.width:
            psi_q = project(&h, k, was_on)
        y_term = collapsed_inclusion_term(y.squared_norms[k], y.lambda_weight, y.lambda_noise)
        h_term = tabulated_term(&h, k)
        # The offset is negative and costs a logarithm, so try first without it.
        bound = collapsed_inclusion_law(
            row.base_log_odds[k], Parabola(0, y_term.curvature), h_term, phi_r, psi_q
        )
        is_on = bernoulli_from(bound, row.uniforms[k])
        if is_on:
            log_odds = collapsed_inclusion_law(row.base_log_odds[k], y_term, h_term, phi_r, psi_q)
            is_on = bernoulli_from(log_odds, row.uniforms[k])
        if was_on or is_on:
            row.z[k] = is_on
            s_change = redraw_weight(&y, k, was_on, is_on, phi_r, normal_if(is_on, stream))
            correct_residual(&y, k, s_change)
            if h.width:
                t_change = redraw_weight(&h, k, was_on, is_on, psi_q, normal_if(is_on, stream))
                correct_residual(&h, k, t_change)


cdef inline double inclusion_at(
    Row row, const ChannelRow* y, const ChannelRow* h, Py_ssize_t k, double phi_r, double psi_q
) noexcept nogil:
    """`inclusion_law` for this row and atom k."""
    cdef double t = h.weights[k] if h.width else 0
    return inclusion_law(
        row.logit_pi[k], y.weights[k], t, y.squared_norms[k], h.squared_norms[k], phi_r, psi_q,
        y.lambda_noise, h.lambda_noise,
    )


cdef inline double inclusion_bound(
    Row row, const ChannelRow* y, const ChannelRow* h, Py_ssize_t k,
    double r_length, double q_length,
) noexcept nogil:
    """The most that an inactive atom's log-odds can be, since |φ · r| ≤ |φ| |r|."""
    cdef double best_phi_r = copysign(y.lengths[k] * r_length, y.weights[k])
    cdef double best_psi_q = copysign(h.lengths[k] * q_length, h.weights[k])
    return inclusion_at(row, y, h, k, best_phi_r, best_psi_q)


cdef inline Parabola tabulated_term(const ChannelRow* y, Py_ssize_t k) noexcept nogil:
    """`collapsed_inclusion_term` from the table. Its offset is already in `base_log_odds`."""
    return Parabola(0, y.curvatures[k] if y.width else 0)


cdef inline Py_ssize_t next_candidate(
    Row* row, const ChannelRow* y, const ChannelRow* h, Py_ssize_t k
) noexcept nogil:
    """From atom k on, the first that is on or that may switch on; K if there is none."""
    cdef Py_ssize_t next_on = row.n_atoms
    if row.active < row.active_end and row.active[0] < k:
        row.active += 1
    if row.active < row.active_end:
        next_on = row.active[0]
    return first_candidate(
        k, next_on, row.uniforms, row.base_log_odds, y.curvatures, y.projections, h.curvatures,
        h.projections,
    )


cdef inline double residual_length(const ChannelRow* y) noexcept nogil:
    """Rounded up, so that it bounds every inner product as computed."""
    return sqrt(sum_of_squares(y.residual, y.width)) * (1 + 1e-9)


cdef inline double project(const ChannelRow* y, Py_ssize_t k, bint is_on) noexcept nogil:
    """φ_k · r_ik, where r_ik is the full residual plus z s φ_k: :eq:`jbdc-residual`."""
    cdef double own_part = y.weights[k] * y.squared_norms[k] if is_on else 0
    return short_dot(y.atoms + k * y.width, y.residual, y.width) + own_part


cdef inline double exact_projection(const ChannelRow* y, Py_ssize_t k, bint is_on) noexcept nogil:
    """Without ΦΦᵀ, `projections` holds only bounds."""
    if y.gram:
        return y.projections[k]
    return project(y, k, is_on)


cdef inline double redraw_weight(
    const ChannelRow* y, Py_ssize_t k, bint was_on, bint is_on, double projection, double normal
) noexcept nogil:
    """:eq:`jbdc-s`, :eq:`jbdc-t`, :eq:`jbdc-masked-s`. Returns the change in z s."""
    if not (was_on or is_on):  # By far the commonest case, so its square root is taken beforehand.
        y.weights[k] = y.inactive_sd * normal
        return 0
    cdef double old = y.weights[k] if was_on else 0
    law = weight_law(is_on, y.squared_norms[k], projection, y.lambda_weight, y.lambda_noise)
    y.weights[k] = normal_from(law, normal)
    cdef double new = y.weights[k] if is_on else 0
    # |r − new φ|² − |r − old φ|², where r leaves the atom out and `projection` is φ · r.
    y.residual_squares[0] += (new - old) * ((old + new) * y.squared_norms[k] - 2 * projection)
    return new - old


cdef inline double normal_if(bint is_on, SFC64* stream) noexcept nogil:
    """The collapsed scheme draws nothing for an inactive weight, and this 0 makes the weight 0."""
    return next_normal(stream) if is_on else 0


cdef inline void correct_residual(
    const ChannelRow* y, Py_ssize_t k, double weight_change
) noexcept nogil:
    """The residual loses weight_change × φ_k."""
    cdef const double* atom = y.atoms + k * y.width
    if y.observed:
        add_observed(y.residual, y.width, atom, -weight_change, y.observed)
    else:
        add_scaled(y.residual, y.width, atom, -weight_change)


cdef inline void correct_projections(
    const ChannelRow* y, Py_ssize_t k, Py_ssize_t K, double weight_change
) noexcept nogil:
    """Each later φ_j · r_ij loses weight_change × φ_j · φ_k."""
    cdef Py_ssize_t first = k + 1
    if y.width:
        add_scaled(y.projections + first, K - first, y.gram + k * K + first, -weight_change)


cdef inline void correct(
    const ChannelRow* y, Py_ssize_t k, Py_ssize_t K, double weight_change
) noexcept nogil:
    """Whichever the channel keeps. With no ΦΦᵀ, a bound grows by |weight_change| |φ_j| |φ_k|."""
    if y.gram:
        correct_projections(y, k, K, weight_change)
        return
    correct_residual(y, k, weight_change)
    if y.projections:
        add_scaled(y.projections + k, K - k, y.lengths + k, fabs(weight_change) * y.lengths[k])
