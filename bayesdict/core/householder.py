"""Householder's QR factorisation of a few long rows, in blocks, so that Ctrl-C need not wait."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgemqrt, dgeqrt

from bayesdict.core.arrays import Floats
from bayesdict.core.progress import check_interrupt

BLOCK_ROWS = 128


class Reflectors(NamedTuple):
    """One block's reflections in LAPACK's compact form. They leave earlier axes alone."""

    first_axis: int
    vectors: Floats
    factors: Floats

    def apply(self, columns: Floats, transposed: bool) -> Floats:
        """Q, or its transpose, times these columns, which begin at the first axis."""
        return dgemqrt(self.vectors, self.factors, columns, trans="T" if transposed else "N")[0]


class HouseholderQR:
    """Orthonormal axes, of which the first n span the n rows. Repeated rows do no harm."""

    def __init__(self, rows: Floats) -> None:
        n = len(rows)
        #: The rows' coordinates on the first n axes. On the others they are 0.
        self.coordinates = np.zeros((n, n))
        self._blocks: list[Reflectors] = []
        remaining = rows.T
        for first in range(0, n, BLOCK_ROWS):
            check_interrupt()
            size = min(BLOCK_ROWS, n - first)
            last = first + size
            vectors, factors, _ = dgeqrt(min(size, 32), remaining[:, :size])
            block = Reflectors(first, vectors, factors)
            self._blocks.append(block)
            self.coordinates[first:last, first:last] = np.triu(vectors[:size]).T
            if last < n:
                reflected = block.apply(remaining[:, size:], transposed=True)
                self.coordinates[last:, first:last] = reflected[:size].T
                remaining = reflected[size:]

    def to_new_axes(self, vectors: Floats) -> Floats:
        """The coordinates, on all the axes, of the vectors along the last dimension."""
        return _reflected(vectors, self._blocks, transposed=True)

    def from_new_axes(self, coordinates: Floats) -> Floats:
        """The vectors with these coordinates."""
        return _reflected(coordinates, self._blocks[::-1], transposed=False)


def _reflected(vectors: Floats, blocks: list[Reflectors], transposed: bool) -> Floats:
    rows = vectors.reshape(-1, vectors.shape[-1]).copy()
    for block in blocks:
        tail = rows[:, block.first_axis :]
        tail[:] = block.apply(tail.T, transposed).T
    return rows.reshape(vectors.shape)
