"""Orthogonal matching pursuit for many rows against one dictionary."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from bayesdict.core.checks import as_finite_matrix, check_count, check_not_negative
from bayesdict.core.noise import row_chunks
from bayesdict.core.threads import serial_blas, thread_count, thread_map

from libc.math cimport fabs, sqrt
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport idamax

from bayesdict.core.linalg cimport add_rows, add_scaled, dot_all_pairs

# The row is explained once no atom correlates with more than this share of its length.
cdef double EXPLAINED = 1e-10
# An atom adds nothing once less than this share of its energy lies outside the chosen ones.
cdef double DEPENDENT = 1e-10


def orthogonal_matching_pursuit(
    rows: np.ndarray, atoms: np.ndarray, n_nonzero: int, n_threads: int | None = 1,
    *, threshold: float = 0.0,
) -> csr_array:
    """Sparse codes with ``codes @ atoms`` close to ``rows``, by :eq:`omp`.

    The lengths of the atoms do not affect which are chosen. A code has fewer than ``n_nonzero``
    entries when the atoms or the features run out, or the row is explained sooner, or no atom
    of unit length has an inner product above ``threshold`` with what is left. A row with NaN in it
    is coded from its other features.
    """
    rows = as_finite_matrix("rows", rows, allow_nan=True)
    threshold = check_not_negative("threshold", threshold)
    atoms = as_finite_matrix("atoms", atoms, rows.shape[1])
    size = min(check_count("n_nonzero", n_nonzero, 1), *atoms.shape)
    if size == 0 or len(rows) == 0:
        return csr_array((len(rows), len(atoms)))
    directions, lengths = _directions(atoms)
    picks = np.zeros((len(rows), size), dtype=np.intp)
    weights = np.zeros((len(rows), size))
    with serial_blas():
        gram = directions @ directions.T
        work = partial(_code_chunk, rows, directions, gram, threshold, picks, weights)
        thread_map(work, row_chunks(len(rows)), thread_count(n_threads))
    used = weights != 0
    row_ends = np.concatenate([[0], np.cumsum(used.sum(axis=1))])
    entries = (weights[used] / lengths[picks[used]], picks[used], row_ends)
    return csr_array(entries, shape=(len(rows), len(atoms))).sorted_indices()


def _directions(atoms):
    lengths = np.linalg.norm(atoms, axis=1)
    lengths[lengths == 0] = 1
    return np.ascontiguousarray(atoms / lengths[:, None]), lengths


def _code_chunk(all_rows, directions, const double[:, ::1] gram, double threshold,
                Py_ssize_t[:, ::1] picks, double[:, ::1] weights, chunk):
    cdef Py_ssize_t i, j, first = chunk.start, size = picks.shape[1]
    gaps = np.isnan(all_rows[first:chunk.stop])
    filled = np.where(gaps, 0, all_rows[first:chunk.stop])
    cdef const unsigned char[::1] has_gaps = gaps.any(axis=1).view(np.uint8)
    cdef const double[::1] floors = (EXPLAINED * np.linalg.norm(filled, axis=1)).clip(threshold)
    cdef double[:, ::1] correlations = filled @ directions.T
    cdef double[:, ::1] basis = np.empty((size, gram.shape[0]))
    cdef double[::1] overlaps = np.empty(size)
    cdef const Py_ssize_t[::1] steps = np.arange(size)
    cdef const double[:, ::1] seen
    cdef const double[::1] lengths
    with nogil:
        for i in range(has_gaps.shape[0]):
            if not has_gaps[i]:
                code_row(
                    &correlations[i, 0], floors[i], gram, False, basis, &overlaps[0], &steps[0],
                    &picks[first + i, 0], &weights[first + i, 0],
                )
    for i in np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1)):
        seen, lengths = _directions(directions[:, ~gaps[i]])
        with nogil:
            for j in range(lengths.shape[0]):
                correlations[i, j] /= lengths[j]
            code_row(
                &correlations[i, 0], floors[i], seen, True, basis, &overlaps[0], &steps[0],
                &picks[first + i, 0], &weights[first + i, 0],
            )
            for j in range(size):
                weights[first + i, j] /= lengths[picks[first + i, j]]


cdef void code_row(
    double* correlations, double floor, const double[:, ::1] source, bint from_atoms,
    double[:, ::1] basis, double* overlaps, const Py_ssize_t* steps, Py_ssize_t* picks,
    double* weights,
) noexcept nogil:
    """Gram–Schmidt on the chosen atoms, carried out on inner products alone.

    basis[j, k] is the inner product of atom k with the j-th orthonormal vector, and
    correlations[k] that of atom k with the residual. `source` is the atoms' Gram matrix or, where
    that would serve one row only, the atoms themselves.
    """
    cdef int n_atoms = source.shape[0], width = source.shape[1], one = 1
    cdef Py_ssize_t j, k, best, count = 0
    cdef double outside, rescale
    while count < basis.shape[0]:
        best = idamax(&n_atoms, correlations, &one) - 1
        if from_atoms:
            dot_all_pairs(&basis[count, 0], &source[best, 0], 1, &source[0, 0], n_atoms, width)
        else:
            memcpy(&basis[count, 0], &source[best, 0], n_atoms * sizeof(double))
        outside = basis[count, best]
        for j in range(count):
            overlaps[j] = -basis[j, best]
            outside -= overlaps[j] * overlaps[j]
        if fabs(correlations[best]) <= floor or outside <= DEPENDENT:
            break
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
