"""The original infinite SVM: a mean-field posterior with the hinge of the averaged classifier."""

from bayesdict.variational import descent, reference, updates
from bayesdict.variational.fit import Fit, minimise
from bayesdict.variational.model import State, objective

__all__ = ["Fit", "State", "descent", "minimise", "objective", "reference", "updates"]
