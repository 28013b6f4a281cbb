"""The Gaussian step: a patch and those like it in a pilot image set a prior for the real patch."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.progress import pulse
from bayesdict.image.patches import SIZE, Patches, windows

GROUP, REACH = 60, 14  # The patches in a group, and how far away they may be.
BLOCK = 4  # So many patches down and across share one search.
SLACK = 1.1


def gaussian_denoise(pilot: Floats, noisy: Floats, sigma: float) -> Floats:
    """Replace each group of noisy patches by its conditional mean: :eq:`image-gaussian`."""
    votes = _Votes(pilot)
    for _, cells in _groups(pilot, stride=4, with_self=True):
        examples, patches = pilot.take(cells), noisy.take(cells)
        n, centre = cells.shape[1], examples.mean(axis=1, keepdims=True)
        # Where the pilot leaves out more than noise, the excess is detail, and is kept.
        misfit = np.mean((patches - examples) ** 2, axis=(1, 2), keepdims=True)
        unexplained = np.maximum(misfit / SLACK, sigma**2)
        A, E = examples - centre, patches - centre
        inverse = np.linalg.inv(A @ A.mT + n * unexplained * np.eye(n))
        left_over = E - E @ A.mT @ inverse @ A
        freedom = n * (1 - unexplained * np.trace(inverse, axis1=1, axis2=2)[:, None, None])
        votes.add(cells, patches - sigma**2 / unexplained * left_over, 1 / (1 + freedom))
    return votes.mean()


def gaussian_inpaint(pilot: Floats, observed: Flags, sigma: float) -> Floats:
    """Predict each patch from its observed pixels, which ``pilot`` holds: :eq:`image-gaussian`."""
    votes = _Votes(pilot)
    for own, cells in _groups(pilot, stride=3, with_self=False, wanted=~observed):
        examples, seen = pilot.take(cells), observed.take(own)
        n, centre = cells.shape[1], examples.mean(axis=1, keepdims=True)
        A, E = examples - centre, pilot.take(own) - centre
        A_seen = A * seen
        weights = np.linalg.solve(A_seen @ A_seen.mT + n * sigma**2 * np.eye(n), A_seen @ E.mT)
        fit = weights.mT @ A
        misfit = np.mean((fit - E) ** 2 * seen, axis=2, keepdims=True)
        votes.add(own, centre + fit, 1 / (sigma**2 / 4 + misfit))
    return np.where(observed, pilot, votes.mean())


class _Votes:
    """A weighted mean for each pixel. One that gets no vote keeps the pilot's value."""

    def __init__(self, pilot: Floats) -> None:
        self.pilot, self.totals, self.weights = pilot, np.zeros(pilot.size), np.zeros(pilot.size)

    def add(self, cells: Integers, values: Floats, weights: Floats) -> None:
        first = cells.min()
        for sums, terms in (self.totals, weights * values), (self.weights, weights + 0 * values):
            added = np.bincount((cells - first).ravel(), terms.ravel())
            sums[first : first + len(added)] += added

    def mean(self) -> Floats:
        out = self.pilot.flatten()
        np.divide(self.totals, self.weights, out=out, where=self.weights > 0)
        return out.reshape(self.pilot.shape)


def _groups(
    pilot: Floats, stride: int, with_self: bool, wanted: Flags | None = None
) -> Iterator[tuple[Integers, Integers]]:
    """For a block of patches at a time, the flat indices of their cells and of their groups'."""
    grid, everywhere = Patches(pilot.shape, stride), windows(pilot)
    numbers = np.arange(pilot.size).reshape(pilot.shape)
    within = windows(numbers)[0, 0].ravel()
    corners = numbers[: 1 - SIZE, : 1 - SIZE, 0]
    for tops, lefts in product(_blocks(grid.tops), _blocks(grid.lefts)):
        pulse()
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
