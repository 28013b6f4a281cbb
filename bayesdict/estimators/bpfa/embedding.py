"""From scaled rows to those that the dictionaries see: :eq:`bpfa-embedding`."""

import math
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
        L = len(self.axes)
        directions = (columns[..., None] == np.arange(L)).astype(float)
        if len(self.factors):
            directions = self.whitened(directions.reshape(-1, L)).reshape(directions.shape)
            directions = np.linalg.qr(directions.mT)[0].mT
        return np.pad(directions, ((0, 0), (0, 0), (0, 1)))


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
