"""Fewer rows than columns: when to work among the rows, and the axes that they span.

Nothing here changes a distribution or an optimum, only the time taken to reach it.
"""

import numpy as np
from scipy.linalg.lapack import dgemqrt, dgeqrt

from bayesdict.core.arrays import Floats
from bayesdict.core.checks import check_memory
from bayesdict.core.progress import pulse

# Up to this many columns, a matrix with a row and a column for each is cheap anyway.
NARROW = 16
# Up to this many weights in a classifier, turning the axes costs more than it saves.
FEW_WEIGHTS = 100
# Among the members, rounding grows as the square of c ν |u|. The defaults stay far below this.
STIFFEST = 1000
# The axes are turned for so many rows at a time, so that Ctrl-C need not wait for them all.
ROWS_IN_A_TURN = 128


def most_members(U: Floats, c: float, nu: float) -> int:
    """The largest cluster of these rows whose weights come from :eq:`isvm-eta-members`."""
    width = U.shape[1]
    if width <= NARROW:
        return 0
    if c * nu * np.sqrt(np.vecdot(U, U).max()) <= STIFFEST:
        return width - 1
    check_memory(
        32 * width**2,
        f"A classifier on {width - 1:,} columns, with c ν times a row's length above {STIFFEST},",
        "Lower nu, or scale the columns.",
    )
    return 0


def is_worth_turning(width: int, n_scores: int) -> bool:
    """Whether a :class:`Span` of fewer rows than this width leaves any axis out."""
    return width > NARROW and n_scores * width > FEW_WEIGHTS


class Span:
    """Turned axes, of which the first few span the rows of U: :eq:`isvm-span`.

    With few weights, or as many rows as columns, the axes stay as they are and none is left out.
    """

    def __init__(self, U: Floats, n_scores: int, is_wanted: bool = True) -> None:
        n, width = U.shape
        turns = is_wanted and n < width and is_worth_turning(width, n_scores)
        self.n_left_out = width - n if turns else 0
        #: The rows' coordinates on the spanning axes. On the others they are 0.
        self.rows = np.zeros((n, n)) if turns else U
        # Householder's QR, which repeated rows do not upset. Each turn leaves earlier axes alone.
        self._turns: list[tuple[int, Floats, Floats]] = []
        rest = U.T
        for first in range(0, n if turns else 0, ROWS_IN_A_TURN):
            pulse()
            k = min(ROWS_IN_A_TURN, n - first)
            mirrors, blocks, _ = dgeqrt(min(k, 32), rest[:, :k])
            self._turns.append((first, mirrors, blocks))
            self.rows[first : first + k, first : first + k] = np.triu(mirrors[:k]).T
            if first + k < n:
                turned = dgemqrt(mirrors, blocks, rest[:, k:], trans="T")[0]
                self.rows[first + k :, first : first + k], rest = turned[:k].T, turned[k:]

    def inside(self, eta: Floats) -> Floats:
        """The coordinates of these weights on the spanning axes: :eq:`isvm-span`."""
        return self._turned(eta, "T")[..., : len(self.rows)].copy() if self.n_left_out else eta

    def weights(self, inside: Floats, outside: Floats | float = 0.0) -> Floats:
        """The weights with these coordinates on the spanning axes and others: :eq:`isvm-span`."""
        if not self.n_left_out:
            return inside
        outside = np.broadcast_to(outside, (*inside.shape[:-1], self.n_left_out))
        return self._turned(np.concatenate([inside, outside], axis=-1), "N")

    def _turned(self, vectors: Floats, direction: str) -> Floats:
        rows = vectors.reshape(-1, vectors.shape[-1]).copy()
        for first, *turn in self._turns if direction == "T" else reversed(self._turns):
            rows[:, first:] = dgemqrt(*turn, rows[:, first:].T, trans=direction)[0].T
        return rows.reshape(vectors.shape)
