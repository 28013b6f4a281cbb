"""What scikit-learn asks of every estimator here, said once."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

# What ``random_state`` may be.
Seed = int | np.random.Generator | np.random.RandomState | None


class Estimator(BaseEstimator):
    """It is fitted once it has its record. A stopped fit leaves chains, but no record."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")


class EstimatorWithGaps(Estimator):
    """It reads NaN as missing."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class MostProbableMixin(ClassifierMixin):
    """A classifier that decides by its ``predict_proba``."""

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
