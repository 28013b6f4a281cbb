"""Max-margin DP-means: the small-variance limit of the infinite SVM."""

from bayesdict.m2dpm import descent, reference, updates
from bayesdict.m2dpm.fit import Fit, minimise
from bayesdict.m2dpm.model import Settings, State, objective

__all__ = ["Fit", "Settings", "State", "descent", "minimise", "objective", "reference", "updates"]
