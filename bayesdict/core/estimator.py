"""What the scikit-learn estimators share: reading their input, and running their chains."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any, Generic, Self

import joblib
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.chain import AnyChain, run_chains, stack_traces
from bayesdict.core.checks import as_finite_matrix, check_choice, check_count
from bayesdict.core.labels import number_classes, refuse_missing
from bayesdict.core.noise import Noise, as_seed
from bayesdict.core.threads import job_count, serial_blas, thread_count

BACKENDS = ("cython", "reference")


class Classifier(ClassifierMixin, BaseEstimator):
    """Base of the classifiers. A subclass supplies ``fit`` and ``predict_proba``."""

    classes_: np.ndarray
    _fingerprint: str

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _training_data(self, X: Any, y: Any, resuming: bool = False) -> tuple[Floats, Integers]:
        """Check ``X`` and ``y``, set ``classes_``, and return the rows and their class numbers.

        When ``resuming``, refuse other data than last time and change nothing.
        """
        refuse_missing("y", y)
        X, y = validate_data(
            self, X, y, reset=not resuming, dtype=np.float64, order="C", ensure_all_finite=False
        )
        X = self._finite(X)
        classes, labels = number_classes("y", y)
        if len(classes) < 2:
            raise ValueError(
                f"y holds one class only ({classes.tolist()[0]!r}); at least two are needed."
            )
        fingerprint = joblib.hash((X, labels, classes.tolist()))
        if resuming and fingerprint != self._fingerprint:
            raise ValueError(
                "warm_start=True continues a chain on the data that it began with, but X or y "
                "has changed. Set warm_start=False to start afresh."
            )
        self.classes_, self._fingerprint = classes, str(fingerprint)
        return X, labels

    def _new_rows(self, X: Any) -> Floats:
        """Check rows that a fitted model is asked about."""
        check_is_fitted(self)
        return self._finite(
            validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite=False)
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
        return as_finite_matrix("X", X, column_names=getattr(self, "feature_names_in_", None))


class SampledClassifier(Classifier, Generic[AnyChain]):
    """Base of the classifiers that run Markov chains, which ``warm_start`` can continue."""

    # The parameters that may not change while a chain goes on.
    _FIXED_BY_THE_CHAIN: tuple[str, ...]
    _chains: list[AnyChain]
    _fixed: dict[str, str]

    @abstractmethod
    def _start_chains(self, X: Floats, labels: Integers, keys: list[Noise]) -> list[AnyChain]:
        """One chain at sweep 0 for each key."""

    @abstractmethod
    def _configure(self, chain: AnyChain) -> None:
        """Pass on the parameters that may change while a chain goes on."""

    @abstractmethod
    def _summarise(self) -> None:
        """Set the fitted attributes from the chains."""

    def _default_n_chains(self, X: Floats) -> int:
        return 1

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "_summarised", False)

    def _sample(self, X: Any, y: Any) -> Self:
        """The body of ``fit``."""
        check_choice("backend", self.backend, BACKENDS)
        check_count("n_sweeps", self.n_sweeps, 0)
        for name in "n_chains", "n_draws":
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), 1)
        n_threads, n_jobs = thread_count(self.n_threads), job_count(self.n_jobs)
        fixed = {name: _digest(getattr(self, name)) for name in self._FIXED_BY_THE_CHAIN}
        if self.warm_start and hasattr(self, "_chains"):
            self._training_data(X, y, resuming=True)
            if changed := [name for name in fixed if fixed[name] != self._fixed[name]]:
                raise ValueError(
                    f"warm_start=True continues a chain, so {' and '.join(changed)} cannot "
                    "change. Set warm_start=False to start afresh."
                )
        else:
            seed = as_seed(self.random_state)
            with self._undone_on_error(), serial_blas():
                X, labels = self._training_data(X, y)
                n_chains = self.n_chains or self._default_n_chains(X)
                keys = [Noise(seed, chain) for chain in range(n_chains)]
                self._chains, self._fixed = self._start_chains(X, labels, keys), fixed
            self._summarised = False
        for chain in self._chains:
            self._configure(chain)
        n_jobs = min(n_jobs, len(self._chains))
        if self.n_threads is None:
            n_threads = max(n_threads // n_jobs, 1)
        run_chains(self._chains, self.n_sweeps, n_jobs, n_threads, self.verbose)
        with self._undone_on_error(), serial_blas():
            self.trace_ = stack_traces(self._chains)
            self._summarise()
        self._summarised = True
        return self


def _digest(value: Any) -> str:
    return joblib.hash(float(value) if isinstance(value, Real) else value)
