# The bookkeeping for either half of the model, named as for y ≈ (z s) Φ. With W = z s, it turns
# the state into the sufficient statistics that conditionals.pxd asks for.
#
# `picks` lists the `count` atoms that row i uses. Matrices are flat and in C order. A model
# with no label channel has one of width 0.

from libc.math cimport sqrt
from libc.string cimport memcpy
from numpy.random cimport bitgen_t

from bayesdict.core.draws cimport fill_uniform, normal_from, normal_quantiles
from bayesdict.core.linalg cimport (
    add_rows,
    add_scaled,
    clear_gaps,
    find_set,
    short_dot,
    upper_gram,
)
from bayesdict.jbdc.conditionals cimport Parabola, atom_law, collapsed_evidence


cdef struct Channel:
    Py_ssize_t n_rows, width, n_atoms, n_classes
    Py_ssize_t n_observed
    const unsigned char* observed  # The mask of Y, or NULL for complete data.
    const double* rows     # Y
    double* atoms          # Φ
    double* weights        # s
    double* lambda_weight  # λ_s of each class
    double lambda_atom     # λ_φ
    double lambda_noise    # λ_y
    double* weighted_rows  # WᵀY
    double* gram           # The upper half of WᵀW while the atoms are drawn, then of ΦΦᵀ.
    double* energies       # φ_k · φ_k
    double* lengths        # Their square roots.
    Parabola* parabolas    # The collapsed evidence of each class and atom.
    double* row_sums       # Three for each row, added up in row order whatever the threads did.


cdef enum:  # The sums of squares of a row.
    RESIDUALS, ACTIVE_WEIGHTS, GOVERNED_WEIGHTS


cdef inline void add_weighted_row(const Channel* half, Py_ssize_t i, Py_ssize_t k) noexcept nogil:
    """Add row i to row k of WᵀY."""
    cdef Py_ssize_t width = half.width
    cdef double weight = half.weights[i * half.n_atoms + k]
    add_scaled(half.weighted_rows + k * width, width, half.rows + i * width, weight)


cdef inline void draw_all_atoms(
    const Channel* half, const unsigned char* shared, Py_ssize_t* picks, double* scratch,
    bitgen_t* rng,
) noexcept nogil:
    """Σ_i z s r_ik is row k of WᵀY less the other atoms, weighted by row k of WᵀW."""
    cdef Py_ssize_t j, k, count, K = half.n_atoms, width = half.width
    cdef double squares, lambda_atom = half.lambda_atom, lambda_noise = half.lambda_noise
    cdef double* uniforms = scratch + K
    cdef double* normals = uniforms + width
    cdef double* total
    cdef double* atom
    for k in range(K):
        total, atom = half.weighted_rows + k * width, half.atoms + k * width
        count = find_set(shared + k * K, K, picks)
        squares = half.gram[k * K + k] if count else 0
        for j in range(count):
            scratch[j] = -half.gram[min(k, picks[j]) * K + max(k, picks[j])] * (picks[j] != k)
        add_rows(total, width, half.atoms, width, picks, scratch, count)
        fill_uniform(uniforms, width, rng)
        normal_quantiles(normals, uniforms, width)
        for j in range(width):
            atom[j] = normal_from(
                atom_law(squares, total[j], lambda_atom, lambda_noise), normals[j]
            )


cdef inline void measure_atoms(const Channel* half) noexcept nogil:
    cdef Py_ssize_t k
    cdef const double* atom
    for k in range(half.n_atoms):
        atom = half.atoms + k * half.width
        half.energies[k] = short_dot(atom, atom, half.width)
        half.lengths[k] = sqrt(half.energies[k])


cdef inline void tabulate(const Channel* half, bint collapsed) noexcept nogil:
    cdef Py_ssize_t c, k, K = half.n_atoms
    if half.width == 0:
        return
    upper_gram(half.gram, half.atoms, K, half.width)
    for c in range(half.n_classes if collapsed else 0):
        for k in range(K):
            half.parabolas[c * K + k] = collapsed_evidence(
                half.energies[k], half.lambda_weight[c], half.lambda_noise
            )


cdef inline void write_residual(
    const Channel* half, double* out, Py_ssize_t i, const Py_ssize_t* picks, Py_ssize_t count,
    double* negated,
) noexcept nogil:
    """Row i less all its atoms, and 0 in its gaps. `negated` is left with −s of those atoms."""
    cdef Py_ssize_t j
    for j in range(count):
        negated[j] = -half.weights[i * half.n_atoms + picks[j]]
    memcpy(out, half.rows + i * half.width, half.width * sizeof(double))
    add_rows(out, half.width, half.atoms, half.width, picks, negated, count)
    if half.observed != NULL:
        clear_gaps(out, half.width, half.observed + i * half.width)


cdef inline void restore_own_atoms(
    const Channel* half, double* projections, Py_ssize_t i, const Py_ssize_t* picks,
    Py_ssize_t count,
) noexcept nogil:
    """Turn φ_k · (the full residual) into φ_k · r_ik, which leaves atom k out."""
    cdef Py_ssize_t j, k
    for j in range(count):
        k = picks[j]
        projections[k] += half.weights[i * half.n_atoms + k] * half.energies[k]


cdef inline void pass_on(
    const Channel* half, double* projections, Py_ssize_t k, double fall
) noexcept nogil:
    """z s has fallen by this much for atom k: correct the atoms that are still to come."""
    # Starting on a cache line is faster, and only spoils projections that are done with.
    cdef Py_ssize_t K = half.n_atoms, first = (k + 1) // 8 * 8
    add_scaled(projections + first, K - first, half.gram + k * K + first, fall)


cdef inline void measure_row(
    const Channel* half, Py_ssize_t i, const Py_ssize_t* picks, Py_ssize_t count, bint collapsed,
    double* residual, double* scratch,
) noexcept nogil:
    """Record the row's sums of squares."""
    cdef double* sums = half.row_sums + 3 * i
    cdef const double* weights = half.weights + i * half.n_atoms
    if half.width == 0:
        return
    write_residual(half, residual, i, picks, count, scratch)
    sums[<int> RESIDUALS] = short_dot(residual, residual, half.width)
    sums[<int> ACTIVE_WEIGHTS] = sums[<int> GOVERNED_WEIGHTS] = short_dot(scratch, scratch, count)
    if not collapsed:
        sums[<int> GOVERNED_WEIGHTS] = short_dot(weights, weights, half.n_atoms)
