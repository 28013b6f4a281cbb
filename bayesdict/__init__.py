"""Bayesian classifiers whose every Gibbs conditional is a tested, documented function."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesdict.jbdc.estimator import JBDCClassifier

__all__ = ["JBDCClassifier"]

# Imported on first use, so that `bayesdict --help` does not wait for scikit-learn.
_HOMES = {"JBDCClassifier": "bayesdict.jbdc.estimator"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bayesdict' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
