"""The Gaussian step: a patch and those like it in a pilot image set a prior for the real patch."""

import numpy as np

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.image.groups import similar_patches

SLACK = 1.1


def gaussian_denoise(pilot: Floats, noisy: Floats, sigma: float) -> Floats:
    """Replace each group of noisy patches by its conditional mean: :eq:`image-gaussian`."""
    votes = _Votes(pilot)
    for _, cells in similar_patches(pilot, stride=4, with_self=True):
        examples = pilot.take(cells)
        patches = noisy.take(cells)
        n = cells.shape[1]
        centre = examples.mean(axis=1, keepdims=True)
        # Where the pilot leaves out more than noise, the excess is detail, and is kept.
        misfit = np.mean((patches - examples) ** 2, axis=(1, 2), keepdims=True)
        unexplained = np.maximum(misfit / SLACK, sigma**2)
        A = examples - centre
        E = patches - centre
        inverse = np.linalg.inv(A @ A.mT + n * unexplained * np.eye(n))
        left_over = E - E @ A.mT @ inverse @ A
        freedom = n * (1 - unexplained * np.trace(inverse, axis1=1, axis2=2)[:, None, None])
        votes.add(cells, patches - sigma**2 / unexplained * left_over, 1 / (1 + freedom))
    return votes.mean()


def gaussian_inpaint(pilot: Floats, observed: Flags, sigma: float) -> Floats:
    """Predict each patch from its observed pixels, which ``pilot`` holds: :eq:`image-gaussian`."""
    votes = _Votes(pilot)
    for own, cells in similar_patches(pilot, stride=3, with_self=False, wanted=~observed):
        examples = pilot.take(cells)
        seen = observed.take(own)
        n = cells.shape[1]
        centre = examples.mean(axis=1, keepdims=True)
        A = examples - centre
        E = pilot.take(own) - centre
        A_seen = A * seen
        weights = np.linalg.solve(A_seen @ A_seen.mT + n * sigma**2 * np.eye(n), A_seen @ E.mT)
        fit = weights.mT @ A
        misfit = np.mean((fit - E) ** 2 * seen, axis=2, keepdims=True)
        votes.add(own, centre + fit, 1 / (sigma**2 / 4 + misfit))
    return np.where(observed, pilot, votes.mean())


class _Votes:
    """A weighted mean for each pixel. One that gets no vote keeps the pilot's value."""

    def __init__(self, pilot: Floats) -> None:
        self.pilot = pilot
        self.totals = np.zeros(pilot.size)
        self.weights = np.zeros(pilot.size)

    def add(self, cells: Integers, values: Floats, weights: Floats) -> None:
        first = cells.min()
        for sums, terms in (self.totals, weights * values), (self.weights, weights + 0 * values):
            added = np.bincount((cells - first).ravel(), terms.ravel())
            sums[first : first + len(added)] += added

    def mean(self) -> Floats:
        out = self.pilot.flatten()
        np.divide(self.totals, self.weights, out=out, where=self.weights > 0)
        return out.reshape(self.pilot.shape)
