# Atom k needs Σ_i (z s)² and Σ_i z s r_ik. Two routes lead there. W is the N × K matrix of z s.

from libc.string cimport memcpy

from bayesdict.core.draws cimport normal_from
from bayesdict.core.streams cimport Stream, fill_normal
from bayesdict.core.vectors cimport add_observed, add_rows
from bayesdict.jbdc._kernel.channel cimport Channel
from bayesdict.jbdc.conditionals cimport atom_law


cdef inline void draw_atom_from_sums(
    Channel y,                    # IN/OUT atom k
    Py_ssize_t k,
    double lambda_atom,
    const double* weighted_rows,  # IN (L,) row k of WᵀY
    const double* code_gram,      # IN (K, K) WᵀW, in the upper half and only between partners
    Py_ssize_t stride,            # how far apart its entries lie
    const Py_ssize_t* partners,   # IN (n_partners,) the atoms that some row uses together with k
    Py_ssize_t n_partners,
    double* factors,              # WORK (K,) −WᵀW with each partner, but 0 for k itself
    double* totals,               # WORK (L,) Σ_i z s r_ik
    double* normals,              # WORK (L,) standard normal draws
    Stream stream,
) noexcept nogil:
    """:eq:`jbdc-phi`, :eq:`jbdc-psi`, by Σ_i z s r_ik = (WᵀY)_k − Σ_{j ≠ k} (WᵀW)_kj φ_j."""
    cdef Py_ssize_t j, p, K = y.support.n_atoms, L = y.width
    cdef double squares = 0  # Σ_i (z s)²
    cdef double entry, lambda_noise = y.lambda_noise
    cdef double* atom = y.atoms + k * L
    for p in range(n_partners):
        j = partners[p]
        entry = code_gram[(min(j, k) * K + max(j, k)) * stride]
        if j == k:
            squares = entry
            factors[p] = 0
        else:
            factors[p] = -entry
    memcpy(totals, weighted_rows, L * sizeof(double))
    add_rows(totals, L, y.atoms, L, partners, factors, n_partners)
    fill_normal(normals, L, &stream.state)
    for j in range(L):
        law = atom_law(squares, totals[j], lambda_atom, lambda_noise)
        atom[j] = normal_from(law, normals[j])


cdef inline void draw_atom_from_residuals(
    Channel y,                   # IN/OUT atom k
    Py_ssize_t k,
    double lambda_atom,
    const Py_ssize_t* rows,      # IN (n_rows,) the rows that use atom k
    const double* weights,       # IN (n_rows,) their s
    Py_ssize_t n_rows,
    const double* ones,          # IN (L,)
    double* residuals,           # IN/OUT (N, L) each row less all its atoms, 0 in the gaps
    double* squares,             # WORK (L,) Σ_i o (z s)²
    double* totals,              # WORK (L,) Σ_i z s × the full residual
    double* normals,             # WORK (L,) standard normal draws
    double* atom_change,         # WORK (L,) the new atom less the old
    Stream stream,
) noexcept nogil:
    """:eq:`jbdc-masked-phi`. `totals` + `squares` × φ_k is the sum with atom k left out."""
    cdef Py_ssize_t i, j, u, L = y.width
    cdef double* atom = y.atoms + k * L
    cdef double old
    for j in range(L):
        squares[j] = totals[j] = 0
    add_rows(totals, L, residuals, L, rows, weights, n_rows)
    for u in range(n_rows):
        add_observed(squares, L, ones, weights[u] * weights[u], y.observed + rows[u] * L)
    fill_normal(normals, L, &stream.state)
    for j in range(L):
        old = atom[j]
        law = atom_law(squares[j], totals[j] + squares[j] * old, lambda_atom, y.lambda_noise)
        atom[j] = normal_from(law, normals[j])
        atom_change[j] = atom[j] - old
    for u in range(n_rows):
        i = rows[u]
        add_observed(residuals + i * L, L, atom_change, -weights[u], y.observed + i * L)
