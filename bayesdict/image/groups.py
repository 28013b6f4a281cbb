"""The search for the patches that are like each patch, which Ctrl-C can stop."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.progress import check_interrupt
from bayesdict.image.patches import SIZE, Patches, windows

GROUP = 60  # The patches in a group.
REACH = 14  # How far away they may be.
BLOCK = 4  # So many patches down and across share one search.


def similar_patches(
    pilot: Floats, stride: int, with_self: bool, wanted: Flags | None = None
) -> Iterator[tuple[Integers, Integers]]:
    """For a block of patches at a time, the flat indices of their cells and of their groups'."""
    grid = Patches(pilot.shape, stride)
    everywhere = windows(pilot)
    numbers = np.arange(pilot.size).reshape(pilot.shape)
    within = windows(numbers)[0, 0].ravel()
    corners = numbers[: 1 - SIZE, : 1 - SIZE, 0]
    for tops, lefts in product(_blocks(grid.tops), _blocks(grid.lefts)):
        check_interrupt()
        own = corners[np.ix_(tops, lefts)].reshape(-1, 1)
        if wanted is not None:
            own = own[wanted.take(own + within).any(axis=1)]
        area = tuple(slice(max(each[0] - REACH, 0), each[-1] + REACH + 1) for each in (tops, lefts))
        others = corners[area].ravel()
        n = min(GROUP, len(others) - (not with_self))
        if n == 0 or len(own) == 0:
            continue
        candidates = everywhere[area].reshape(len(others), -1)
        distances = (candidates**2).sum(axis=1) - 2 * pilot.take(own + within) @ candidates.T
        distances[own == others] = -np.inf if with_self else np.inf
        nearest = others[np.argpartition(distances, n - 1, axis=1)[:, :n]]
        yield own[..., None] + within, nearest[..., None] + within


def _blocks(starts: Integers) -> list[Integers]:
    return [starts[first : first + BLOCK] for first in range(0, len(starts), BLOCK)]
