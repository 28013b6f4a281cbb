"""What scikit-learn asks of every estimator here, said once."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class Estimator(BaseEstimator):
    """It is fitted once it has its record. A stopped fit leaves chains, but no record."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")


class EstimatorWithGaps(Estimator):
    """It reads NaN as missing."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class MostProbableMixin(ClassifierMixin):
    """A classifier that decides by its ``predict_proba``."""

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
