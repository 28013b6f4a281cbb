"""DP+SVM: cluster first, and then train an SVM in each cluster."""

import numpy as np

from bayesdict.core.arrays import Integers
from bayesdict.isvm.model import Data
from bayesdict.m2dpm import Fit, minimise
from bayesdict.m2dpm.estimator import M2DPMClassifier


class DPSVMClassifier(M2DPMClassifier):
    """DP-means on the rows alone, followed by a linear SVM in each cluster.

    It has the parameters, attributes, starts and gate of :class:`~bayesdict.M2DPMClassifier`. The
    one difference is that no label moves a row, so the two show what joint training is worth.

    Examples
    --------
    >>> from bayesdict.baselines import DPSVMClassifier
    >>> from bayesdict.datasets import make_local_rules
    >>> X, y, *_ = make_local_rules(800, random_state=0)
    >>> DPSVMClassifier(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.85
    True
    """

    def _minimise(self, data: Data, start: Integers | None) -> Fit:
        # With u = 0 a row has the same loss in every cluster, and M2DPM is DP-means.
        blind = Data(data.X, 0 * data.labels, np.zeros((len(data.X), 1)))
        z = super()._minimise(blind, start).state.z
        options = self.backend, self.max_iter, self.tol
        return minimise(data, self.settings_, z, *options, reassign=False)
