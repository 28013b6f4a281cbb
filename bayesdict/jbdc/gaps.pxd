# The bookkeeping for data with missing cells. The formulas are the same, in conditionals.pxd; only
# the sums that feed them change. Every residual here is 0 in the gaps.

from libc.string cimport memset
from numpy.random cimport bitgen_t

from bayesdict.core.draws cimport (
    bernoulli_from,
    draw_uniform,
    fill_uniform,
    normal_from,
    normal_quantile,
    normal_quantiles,
)
from bayesdict.core.linalg cimport add_observed, add_rows, add_scaled, dot_all_pairs, short_dot
from bayesdict.jbdc.channel cimport Channel
from bayesdict.jbdc.codes cimport Row, printed_log_odds, redraw, weight_normals
from bayesdict.jbdc.conditionals cimport Parabola, atom_law, collapsed_evidence, value_at


cdef inline void draw_masked_atom(
    const Channel* y, Py_ssize_t k, const Py_ssize_t* users, const double* weights,
    Py_ssize_t count, double* residuals, double* scratch, bitgen_t* rng,
) noexcept nogil:
    """Draw φ_k from the `count` rows that use it, and keep their residuals up to date."""
    cdef Py_ssize_t j, L = y.width
    cdef double* atom = y.atoms + k * L
    cdef double* totals = scratch
    cdef double* squares = scratch + L
    cdef double* ones = scratch + 2 * L
    cdef double* fall = scratch + 3 * L
    cdef double* normals = scratch + 4 * L
    memset(scratch, 0, 2 * L * sizeof(double))
    add_rows(totals, L, residuals, L, users, weights, count)
    for j in range(L):
        ones[j] = 1
    for j in range(count):
        add_observed(squares, L, ones, weights[j] * weights[j], y.observed + users[j] * L)
    fill_uniform(fall, L, rng)
    normal_quantiles(normals, fall, L)
    for j in range(L):
        fall[j] = atom[j]
        atom[j] = normal_from(
            atom_law(squares[j], totals[j] + squares[j] * atom[j], y.lambda_atom, y.lambda_noise),
            normals[j],
        )
        fall[j] -= atom[j]
    for j in range(count):
        add_observed(residuals + users[j] * L, L, fall, weights[j], y.observed + users[j] * L)


cdef inline void observed_energies(
    const Channel* y, double* out, Py_ssize_t first, Py_ssize_t n, const double* squared_atoms,
    double* scratch,
) noexcept nogil:
    """φ_k · φ_k over the observed features, for n rows and every atom."""
    cdef Py_ssize_t j
    for j in range(n * y.width):
        scratch[j] = y.observed[first * y.width + j]
    dot_all_pairs(out, scratch, n, squared_atoms, y.n_atoms, y.width)


cdef inline void draw_masked_row(
    Channel y, Channel h, Row row, bint collapsed, const unsigned char* observed, double* energies,
    double* r, double* q, double* uniforms, bitgen_t* rng,
) noexcept nogil:
    """One row's scan in either scheme, from its full residuals and its own energies."""
    cdef Py_ssize_t k, L = y.width, C = h.width
    cdef double lambda_s = y.lambda_weight[row.label], lambda_t = h.lambda_weight[row.label]
    cdef const double* normals = NULL
    cdef double phi_r, psi_q = 0, fall
    cdef bint was, active
    y.energies = energies
    if not collapsed:
        normals = weight_normals(uniforms, y.n_atoms, C > 0, rng)
    for k in range(y.n_atoms):
        was = row.z[k]
        phi_r = short_dot(y.atoms + k * L, r, L) + (row.s[k] * energies[k] if was else 0)
        if C:
            psi_q = short_dot(h.atoms + k * C, q, C) + (row.t[k] * h.energies[k] if was else 0)
        if collapsed:
            active = collapsed_coin(&y, &h, row, k, phi_r, psi_q, uniforms[k])
            if not (active or was):
                continue
        else:
            active = bernoulli_from(printed_log_odds(&y, &h, row, k, phi_r, psi_q), uniforms[k])
        fall = next_weight(&y, row.s, k, lambda_s, was, active, phi_r, normals, 2 * k, rng)
        if active or was:
            add_observed(r, L, y.atoms + k * L, fall, observed)
        if C:
            fall = next_weight(&h, row.t, k, lambda_t, was, active, psi_q, normals, 2 * k + 1, rng)
            if active or was:
                add_scaled(q, C, h.atoms + k * C, fall)
        row.z[k] = active


cdef inline bint collapsed_coin(
    const Channel* y, const Channel* h, Row row, Py_ssize_t k, double phi_r, double psi_q,
    double uniform,
) noexcept nogil:
    cdef Parabola for_y = collapsed_evidence(
        y.energies[k], y.lambda_weight[row.label], y.lambda_noise
    )
    cdef double others = row.logit_pi[k]
    if h.width:
        others += value_at(
            collapsed_evidence(h.energies[k], h.lambda_weight[row.label], h.lambda_noise), psi_q
        )
    # The offset is negative and costs a logarithm, so try first without it.
    if not bernoulli_from(others + value_at(Parabola(0, for_y.curvature), phi_r), uniform):
        return False
    return bernoulli_from(others + value_at(for_y, phi_r), uniform)


cdef inline double next_weight(
    const Channel* half, double* weights, Py_ssize_t k, double lambda_weight, bint was_active,
    bint active, double projection, const double* normals, Py_ssize_t place, bitgen_t* rng,
) noexcept nogil:
    """As `redraw`. The collapsed scheme has no `normals`, and holds an inactive weight at 0."""
    cdef double normal = 0
    if normals != NULL:
        normal = normals[place]
    elif active:
        normal = normal_quantile(draw_uniform(rng))
    return redraw(half, weights, k, lambda_weight, was_active, active, projection, normal)
