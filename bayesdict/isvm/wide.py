"""Fewer rows than columns: when to work among the rows, and the axes that they span.

Nothing here changes a distribution or an optimum, only the time taken to reach it.
"""

import math

import numpy as np

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_memory
from bayesdict.core.householder import HouseholderQR
from bayesdict.isvm.families import Family

# Up to this many columns, a matrix with a row and a column for each is cheap anyway.
NARROW = 16
# Up to this many weights in a classifier, finding the span costs more than it saves.
FEW_WEIGHTS = 100
# Among the members, rounding grows as the square of c ν |u|. The defaults stay far below this.
LARGEST_SCALE = 1000


def most_members(U: Floats, c: float, nu: float) -> int:
    """The largest cluster of these rows whose weights come from :eq:`isvm-eta-members`."""
    width = U.shape[1]
    if width <= NARROW:
        return 0
    longest_row = np.sqrt(np.vecdot(U, U).max())
    if c * nu * longest_row <= LARGEST_SCALE:
        return width - 1
    check_memory(
        32 * width**2,
        f"A classifier on {width - 1:,} columns, with c ν times a row's length above "
        f"{LARGEST_SCALE},",
        "Lower nu, or scale the columns.",
    )
    return 0


class Span:
    """Rotated axes, of which the first few span the rows of U: :eq:`isvm-span`.

    With few weights, or as many rows as columns, the axes stay as they are and none is left out.
    """

    def __init__(self, U: Floats, n_scores: int, is_wanted: bool = True) -> None:
        n, width = U.shape
        #: The rows' coordinates on the spanning axes. On the others they are 0.
        self.rows = U
        self.n_left_out = 0
        pays = width > NARROW and n_scores * width > FEW_WEIGHTS
        if is_wanted and n < width and pays:
            self._qr = HouseholderQR(U)
            self.rows = self._qr.coordinates
            self.n_left_out = width - n

    def inside(self, eta: Floats) -> Floats:
        """The coordinates of these weights on the spanning axes: :eq:`isvm-span`."""
        if not self.n_left_out:
            return eta
        return self._qr.to_new_axes(eta)[..., : len(self.rows)].copy()

    def weights(self, inside: Floats, outside: Floats | float = 0.0) -> Floats:
        """The weights with these coordinates on the spanning axes and others: :eq:`isvm-span`."""
        if not self.n_left_out:
            return inside
        outside = np.broadcast_to(outside, (*inside.shape[:-1], self.n_left_out))
        return self._qr.from_new_axes(np.concatenate([inside, outside], axis=-1))


def partition_weight(
    z: Integers, X: Floats, family: Family, alpha: float, variance: float
) -> float:
    """ln p(z | X) up to a constant, with μ integrated out and no labels: :eq:`isvm-start`."""
    counts = np.zeros(z.max() + 1)
    totals = np.zeros((z.max() + 1, X.shape[1]))
    weight = 0.0
    for k, x in zip(z, X, strict=True):
        weight += math.log(counts[k] or alpha)
        weight += family.log_predictive(x, counts[k], totals[k], variance)
        counts[k] += 1
        totals[k] += x
    return weight
