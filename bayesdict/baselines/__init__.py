"""Two simpler mixtures of classifiers, to compare the infinite SVM with."""

from bayesdict.baselines.dpmnl import DPMNLClassifier
from bayesdict.baselines.dpsvm import DPSVMClassifier

__all__ = ["DPMNLClassifier", "DPSVMClassifier"]
