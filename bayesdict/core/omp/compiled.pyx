"""The compiled twin of reference.pursue. It works on inner products, and forms no residual."""

import numpy as np

from bayesdict.core.omp import reference

from libc.math cimport fabs, sqrt
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport idamax

from bayesdict.core.vectors cimport add_rows, add_scaled, dot_all_pairs

cdef double DEPENDENT = reference.DEPENDENT


def code_rows(
    rows, const double[::1] thresholds, directions, const double[:, ::1] gram,
    Py_ssize_t[:, ::1] picks, double[:, ::1] weights,
):
    """Fill in `picks` and `weights` for each row. `gram` is that of the unit `directions`."""
    cdef Py_ssize_t i, j, size = picks.shape[1]
    gaps = np.isnan(rows)
    cdef const unsigned char[::1] has_gaps = gaps.any(axis=1).view(np.uint8)
    cdef double[:, ::1] correlations = np.where(gaps, 0, rows) @ directions.T
    cdef double[:, ::1] basis = np.empty((size, gram.shape[0]))
    cdef double[::1] overlaps = np.empty(size)
    cdef const Py_ssize_t[::1] steps = np.arange(size)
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


cdef void code_row(
    double* correlations, double threshold, const double[:, ::1] source, bint from_atoms,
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
        outside = basis[count, best]  # The energy outside the span of the chosen atoms.
        for j in range(count):
            overlaps[j] = -basis[j, best]
            outside -= overlaps[j] * overlaps[j]
        if fabs(correlations[best]) <= threshold or outside <= DEPENDENT:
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
