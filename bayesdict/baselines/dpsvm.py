"""DP+SVM: cluster first, and then train an SVM in each cluster."""

import numpy as np
from numpy.typing import ArrayLike

from bayesdict.isvm.model import Data
from bayesdict.m2dpm import Fit, Settings, minimise


def minimise_in_two_stages(
    data: Data, settings: Settings, start: ArrayLike | None, backend: str, max_iter: int, tol: float
) -> Fit:
    """As :func:`bayesdict.m2dpm.minimise`, but no label moves a row."""
    # With u = 0 a row has the same loss in every cluster, and M2DPM is DP-means.
    unlabelled = Data(data.X, np.zeros_like(data.labels), np.zeros((len(data.X), 1)))
    z = minimise(unlabelled, settings, start, backend, max_iter, tol).state.z
    return minimise(data, settings, z, backend, max_iter, tol, reassign=False)
