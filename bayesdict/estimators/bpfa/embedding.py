"""From scaled rows to those that the dictionaries see: :eq:`bpfa-embedding`."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesdict.bpfa.model import by_class
from bayesdict.core.arrays import Floats, Integers
from bayesdict.estimators.densities import JITTER, class_moments
from bayesdict.estimators.gaussians import Moments
from bayesdict.estimators.low_rank import low_rank_fill
from bayesdict.jbdc.model import Data

CONSTANT = math.sqrt(0.5)
# Ctrl-C waits for the product in hand.
BATCH_ROWS = 2048


class Embedding(NamedTuple):
    """Shrinks the directions in which the classes are wide, and appends a constant."""

    axes: Floats  #: L × r, orthonormal. With no whitening there are none.
    factors: Floats  #: What is kept along each axis. Any other direction is kept whole.
    scale: float  #: Brings the mean squared length of the training rows to ½.

    def whitened(self, Y: Floats, power: int = 1) -> Floats:
        """Y W, or with a power of −1 its inverse: :eq:`bpfa-embedding`."""
        result = np.empty(Y.shape)
        change = self.factors**power - 1
        for first in range(0, len(Y), BATCH_ROWS):
            rows = slice(first, first + BATCH_ROWS)
            along_axes = Y[rows] @ self.axes
            result[rows] = (Y[rows] + along_axes * change @ self.axes.T) * self.scale**power
        return result

    def apply(self, Y: Floats) -> Floats:
        """The embedded rows: :eq:`bpfa-embedding`. Only without whitening may they have gaps."""
        whitened = self.whitened(Y) if len(self.factors) else Y * self.scale
        return np.column_stack([whitened, np.full(len(Y), CONSTANT)])

    def unseen(self, columns: Integers) -> Floats:
        """For each row of missing columns, the directions that they span: :eq:`bpfa-gaps`."""
        return self._whitened_basis(columns, np.eye(columns.shape[-1]))

    def narrowed(self, missing: Integers) -> tuple[Callable[[Floats], Floats], Floats]:
        """For one row with more gaps than there are axes: shorter rows, and its unseen directions.

        Whitening leaves alone what is at right angles to the axes. So with r axes only r of the
        gaps' directions are kept, and the others are dropped from the row and from the atoms.
        """
        L, r = self.axes.shape
        basis = np.linalg.qr(self.axes[missing]).Q
        kept = np.delete(np.arange(L + 1), missing)

        def shorten(rows: Floats) -> Floats:
            if r == 0:
                return rows.take(kept, axis=1)
            return np.hstack([rows.take(kept, axis=1), rows.take(missing, axis=1) @ basis])

        return shorten, shorten(self._whitened_basis(missing, basis.T))

    def _whitened_basis(self, columns: Integers, directions: Floats) -> Floats:
        """An orthonormal basis of where the embedding takes some orthonormal directions.

        Those lie among a few ``columns``, and are given by their entries there. The whitened
        directions are made orthonormal by the Cholesky factor of their inner products.
        """
        L, r = self.axes.shape
        basis = np.zeros((*columns.shape[:-1], len(directions), L + 1))
        if r:
            along_axes = directions @ self.axes[columns]
            gram = np.eye(len(directions)) + along_axes * (self.factors**2 - 1) @ along_axes.mT
            orthonormalise = np.linalg.inv(np.linalg.cholesky(gram))
            changes = orthonormalise @ along_axes * (self.factors - 1)
            np.matmul(changes, self.axes.T, out=basis[..., :L])
            directions = orthonormalise @ directions
        places = columns[..., None, :]
        np.put_along_axis(basis, places, np.take_along_axis(basis, places, -1) + directions, -1)
        return basis


class Training(NamedTuple):
    """Labelled, scaled rows, with what every embedding of them needs."""

    Y: Floats  #: With NaN in its gaps.
    labels: Integers
    filled: Floats  #: With its gaps filled by ``low_rank_fill``.
    moments: Moments

    @classmethod
    def of(cls, Y: Floats, labels: Integers) -> "Training":
        """The record of these rows."""
        members = [labels == c for c in range(labels.max() + 1)]
        filled = low_rank_fill(Y, labels)
        moments = class_moments((filled[rows] for rows in members), JITTER)
        return cls(Y, labels, filled, moments)

    def embedding(self, whitening: float) -> Embedding:
        """Whitening by I + ``whitening`` S / (S's mean eigenvalue), S the pooled covariance."""
        axes = self.moments.axes
        pooled = self.moments.pooled
        if not whitening or pooled.sum() < 1e-20:
            return Embedding(axes[:, :0], pooled[:0], CONSTANT)
        factors = (1 + whitening * len(axes) * pooled / pooled.sum()) ** -0.5
        unscaled = Embedding(axes, factors, scale=1)
        squared_length = np.sum(unscaled.whitened(self.filled) ** 2) / len(self.Y)
        return unscaled._replace(scale=CONSTANT / math.sqrt(squared_length))

    def data(self, embedding: Embedding) -> list[Data]:
        """Each class's embedded rows. Whitening would spread a gap, so it takes the filled ones."""
        Y = self.filled if len(embedding.factors) else self.Y
        return by_class(embedding.apply(Y), self.labels)
