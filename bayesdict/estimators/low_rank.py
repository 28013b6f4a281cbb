"""Filling gaps without a dictionary, from the few factors that the columns share."""

import numpy as np

from bayesdict.bpfa.start import with_means
from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.progress import check_interrupt

MOST_ROUNDS = 60
# The variances along the axes of pure noise stay below this multiple of their median.
NOISE_EDGE = 8
# Each round lowers the threshold by this factor. Any faster, and the errors of the fill so far
# would be taken for factors, and kept.
COOLING = 0.6


def low_rank_fill(Y: Floats, labels: Integers) -> Floats:
    """The rows, with each gap filled by its class's mean plus the leading factors.

    The mean alone would be out by as much as the row's baseline, which can dwarf what tells the
    classes apart. The factors are let in one by one, until only noise is left.
    """
    gaps = np.isnan(Y)
    if not gaps.any():
        return Y
    members = [np.flatnonzero(labels == c) for c in np.unique(labels)]
    filled = np.empty(Y.shape)
    centre = np.empty(Y.shape)
    for rows in members:
        filled[rows] = with_means(Y[rows])
    for number in range(1, MOST_ROUNDS + 1):
        check_interrupt()
        for rows in members:
            centre[rows] = filled[rows].mean(axis=0)
        fit, reached_noise = _leading_part(filled - centre, COOLING**number)
        np.copyto(filled, centre + fit, where=gaps)
        if reached_noise:
            break
    return filled


def _leading_part(A: Floats, share: float) -> tuple[Floats, bool]:
    """A on its axes with over this share of the largest variance, and whether the rest is noise."""
    if len(A) < A.shape[1]:
        fit, reached_noise = _leading_part(A.T, share)
        return fit.T, reached_noise
    variances, axes = np.linalg.eigh(A.T @ A)
    threshold = share * variances[-1]
    kept = variances > threshold
    shrinkage = 1 - threshold / variances[kept]
    fit = A @ axes[:, kept] * shrinkage @ axes[:, kept].T
    return fit, threshold <= NOISE_EDGE * np.median(variances)
