"""What the scikit-learn estimators share: reading their input, and leaving a fit whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import as_finite_matrix
from bayesdict.core.digest import digest
from bayesdict.core.labels import number_classes, refuse_missing


class Estimator(BaseEstimator):
    """Base of every estimator."""

    _TAKES_GAPS = False  # Whether NaN means missing, or is an error.
    _fingerprint: str

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._TAKES_GAPS
        return tags

    def _training_data(self, X: Any, y: Any, resuming: bool = False) -> tuple[Floats, Any]:
        """Check ``X``, and return the rows with their class numbers, of which there are none here.

        When ``resuming``, refuse other data than last time and change nothing.
        """
        X = self._finite(
            validate_data(
                self, _unmasked(X), reset=not resuming, dtype=np.float64, ensure_all_finite=False
            )
        )
        self._remember(X, resuming)
        return X, None

    def _remember(self, data: Any, resuming: bool) -> None:
        fingerprint = digest(data)
        if resuming and fingerprint != self._fingerprint:
            raise ValueError(
                "warm_start=True continues a chain on the data that it began with, but X or y "
                "has changed. Set warm_start=False to start afresh."
            )
        self._fingerprint = fingerprint

    def _new_rows(self, X: Any) -> Floats:
        """Check rows that a fitted model is asked about."""
        check_is_fitted(self)
        return self._finite(
            validate_data(
                self, _unmasked(X), reset=False, dtype=np.float64, ensure_all_finite=False
            )
        )

    @contextmanager
    def _undone_on_error(self) -> Iterator[None]:
        """Leave an earlier fit whole when the block refuses its input or is interrupted."""
        before = dict(self.__dict__)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _finite(self, X: Floats) -> Floats:
        names = getattr(self, "feature_names_in_", None)
        return as_finite_matrix("X", X, column_names=names, allow_nan=self._TAKES_GAPS)


class Classifier(ClassifierMixin, Estimator):
    """Base of the classifiers. A subclass supplies ``fit`` and ``predict_proba``."""

    classes_: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _training_data(self, X: Any, y: Any, resuming: bool = False) -> tuple[Floats, Integers]:
        """Check ``y`` too, and set ``classes_``."""
        refuse_missing("y", y)
        X, y = validate_data(
            self,
            _unmasked(X),
            y,
            reset=not resuming,
            dtype=np.float64,
            order="C",
            ensure_all_finite=False,
        )
        X = self._finite(X)
        classes, labels = number_classes("y", y)
        if len(classes) < 2:
            raise ValueError(
                f"y holds one class only ({classes.tolist()[0]!r}); at least two are needed."
            )
        self._remember((X, labels, [str(label) for label in classes.tolist()]), resuming)
        self.classes_ = classes
        return X, labels


def _unmasked(X: Any) -> Any:
    """scikit-learn would drop the mask of a masked array, and read what lies under it."""
    return np.ma.filled(X.astype(float), np.nan) if isinstance(X, np.ma.MaskedArray) else X
