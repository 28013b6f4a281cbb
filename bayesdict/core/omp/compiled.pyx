"""The compiled twin of reference.pursue. It works on inner products, and forms no residual."""

import numpy as np

from bayesdict.core.omp import reference

from libc.math cimport fabs
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport idamax

from bayesdict.core.vectors cimport add_rows, add_scaled, dot_all_pairs

cdef double DEPENDENT = reference.DEPENDENT
LINE = 8  # The doubles in a cache line.


def code_rows(
    rows, const double[::1] thresholds, directions, const double[:, ::1] gram,
    Py_ssize_t[:, ::1] picks, double[:, ::1] weights,
):
    """Fill in `picks` and `weights` for each row. `gram` is that of the unit `directions`."""
    cdef Py_ssize_t i, j, size = picks.shape[1]
    gaps = np.isnan(rows)
    cdef const unsigned char[::1] has_gaps = gaps.any(axis=1).view(np.uint8)
    cdef double[:, ::1] correlations = np.where(gaps, 0, rows) @ directions.T
    cdef double[:, ::1] basis = aligned_rows(size, gram.shape[0])
    cdef double[::1] overlaps = np.empty(size)
    cdef Py_ssize_t[::1] steps = np.empty(size, dtype=np.intp)
    cdef const double[:, ::1] seen
    cdef const double[::1] lengths
    with nogil:
        for i in range(has_gaps.shape[0]):
            if not has_gaps[i]:
                code_row(
                    &correlations[i, 0], thresholds[i], gram, False, basis, &overlaps[0], &steps[0],
                    &picks[i, 0], &weights[i, 0],
                )
    partly_seen = gaps.any(axis=1) & ~gaps.all(axis=1)
    for i in np.flatnonzero(partly_seen):
        seen, lengths = reference.unit_rows(directions[:, ~gaps[i]])
        with nogil:
            for j in range(lengths.shape[0]):
                correlations[i, j] /= lengths[j]
            code_row(
                &correlations[i, 0], thresholds[i], seen, True, basis, &overlaps[0], &steps[0],
                &picks[i, 0], &weights[i, 0],
            )
            for j in range(size):
                weights[i, j] /= lengths[picks[i, j]]


def aligned_rows(n_rows, width):
    """Rows at least this wide that each begin a cache line, so that no vector load spans two."""
    stride = width + -width % LINE
    room = np.empty(n_rows * stride + LINE)
    into_line = room.ctypes.data // room.itemsize % LINE
    first = LINE - into_line
    return room[first : first + n_rows * stride].reshape(n_rows, stride)


cdef void code_row(
    double* correlations, double threshold, const double[:, ::1] source, bint from_atoms,
    double[:, ::1] basis, double* overlaps, Py_ssize_t* steps, Py_ssize_t* picks,
    double* weights,
) noexcept nogil:
    """Gram–Schmidt on the chosen atoms, carried out on inner products alone.

    basis[j, k] is the inner product of atom k with the j-th orthogonal vector, and
    correlations[k] that of atom k with the residual. So basis[j, picks[j]] is that vector's
    squared length. `source` is the atoms' Gram matrix or, where that would serve one row only, the
    atoms themselves.
    """
    cdef int n_atoms = source.shape[0], width = source.shape[1], one = 1
    cdef Py_ssize_t j, k, step, best, count = 0
    cdef double outside, overlap
    while count < basis.shape[0]:
        best = idamax(&n_atoms, correlations, &one) - 1
        if from_atoms:
            dot_all_pairs(&basis[count, 0], &source[best, 0], 1, &source[0, 0], n_atoms, width)
        else:
            memcpy(&basis[count, 0], &source[best, 0], n_atoms * sizeof(double))
        outside = basis[count, best]  # The energy outside the span of the chosen atoms.
        for j in range(count):
            # To and fro, so that the rows which were read last are still in the nearest cache.
            step = j if count % 2 else count - 1 - j
            overlap = basis[step, best] / basis[step, picks[step]]
            outside -= overlap * basis[step, best]
            steps[j] = step
            overlaps[j] = -overlap
        if fabs(correlations[best]) <= threshold or outside <= DEPENDENT:
            break
        add_rows(&basis[count, 0], n_atoms, &basis[0, 0], basis.shape[1], steps, overlaps, count)
        basis[count, best] = outside
        picks[count] = best
        weights[count] = correlations[best] / outside
        add_scaled(correlations, n_atoms, &basis[count, 0], -weights[count])
        count += 1
    # Back-substitution turns weights of orthogonal vectors into weights of atoms.
    for j in range(count - 1, -1, -1):
        for k in range(j + 1, count):
            weights[j] -= basis[j, picks[k]] / basis[j, picks[j]] * weights[k]
