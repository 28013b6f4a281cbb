"""Orthogonal matching pursuit for many rows against one dictionary."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from bayesdict.core.checks import as_finite_matrix, check_count
from bayesdict.core.noise import row_chunks
from bayesdict.core.threads import serial_blas, thread_count, thread_map

from libc.math cimport fabs, sqrt
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport idamax

from bayesdict.core.linalg cimport add_rows, add_scaled, dot

# The row is explained once no atom correlates with more than this share of its length.
cdef double EXPLAINED = 1e-10
# An atom adds nothing once less than this share of its energy lies outside the chosen ones.
cdef double DEPENDENT = 1e-10


def orthogonal_matching_pursuit(
    rows: np.ndarray, atoms: np.ndarray, n_nonzero: int, n_threads: int | None = 1
) -> csr_array:
    """Sparse codes with ``codes @ atoms`` close to ``rows``, by :eq:`omp`.

    The lengths of the atoms do not affect which are chosen. A code has fewer than ``n_nonzero``
    entries when the atoms or the features run out, or the row is explained sooner.
    """
    rows = as_finite_matrix("rows", rows)
    atoms = as_finite_matrix("atoms", atoms, rows.shape[1])
    size = min(check_count("n_nonzero", n_nonzero, 1), *atoms.shape)
    if size == 0 or len(rows) == 0:
        return csr_array((len(rows), len(atoms)))
    lengths = np.linalg.norm(atoms, axis=1)
    lengths[lengths == 0] = 1
    directions = atoms / lengths[:, None]
    picks = np.zeros((len(rows), size), dtype=np.intp)
    weights = np.zeros((len(rows), size))
    with serial_blas():
        work = partial(_code_chunk, rows, directions, directions @ directions.T, picks, weights)
        thread_map(work, row_chunks(len(rows)), thread_count(n_threads))
    used = weights != 0
    row_ends = np.concatenate([[0], np.cumsum(used.sum(axis=1))])
    entries = (weights[used] / lengths[picks[used]], picks[used], row_ends)
    return csr_array(entries, shape=(len(rows), len(atoms))).sorted_indices()


def _code_chunk(all_rows, directions, const double[:, ::1] gram, Py_ssize_t[:, ::1] picks,
                double[:, ::1] weights, chunk):
    cdef Py_ssize_t i, first = chunk.start, size = picks.shape[1]
    cdef const double[:, ::1] rows = all_rows[first:chunk.stop]
    cdef double[:, ::1] correlations = all_rows[first:chunk.stop] @ directions.T
    cdef double[:, ::1] basis = np.empty((size, gram.shape[0]))
    cdef double[::1] overlaps = np.empty(size)
    cdef const Py_ssize_t[::1] steps = np.arange(size)
    with nogil:
        for i in range(rows.shape[0]):
            code_row(
                &correlations[i, 0], sqrt(dot(&rows[i, 0], &rows[i, 0], rows.shape[1])), gram,
                basis, &overlaps[0], &steps[0], &picks[first + i, 0], &weights[first + i, 0],
            )


cdef void code_row(
    double* correlations, double length, const double[:, ::1] gram, double[:, ::1] basis,
    double* overlaps, const Py_ssize_t* steps, Py_ssize_t* picks, double* weights,
) noexcept nogil:
    """Gram–Schmidt on the chosen atoms, carried out on inner products alone.

    basis[j, k] is the inner product of atom k with the j-th orthonormal vector, and
    correlations[k] that of atom k with the residual.
    """
    cdef int n_atoms = gram.shape[0], one = 1
    cdef Py_ssize_t j, k, best, count = 0
    cdef double outside, rescale
    while count < basis.shape[0]:
        best = idamax(&n_atoms, correlations, &one) - 1
        outside = gram[best, best]
        for j in range(count):
            overlaps[j] = -basis[j, best]
            outside -= overlaps[j] * overlaps[j]
        if fabs(correlations[best]) <= EXPLAINED * length or outside <= DEPENDENT:
            break
        memcpy(&basis[count, 0], &gram[best, 0], n_atoms * sizeof(double))
        add_rows(&basis[count, 0], n_atoms, &basis[0, 0], n_atoms, steps, overlaps, count)
        rescale = 1 / sqrt(outside)
        for k in range(n_atoms):
            basis[count, k] *= rescale
        picks[count] = best
        weights[count] = correlations[best] * rescale
        add_scaled(correlations, n_atoms, &basis[count, 0], -weights[count])
        count += 1
    # Back-substitution turns weights of orthonormal vectors into weights of atoms.
    for j in range(count - 1, -1, -1):
        for k in range(j + 1, count):
            weights[j] -= basis[j, picks[k]] * weights[k]
        weights[j] /= basis[j, picks[j]]
