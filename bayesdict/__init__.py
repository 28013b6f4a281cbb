"""Bayesian classifiers whose every Gibbs conditional is a tested, documented function."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesdict.core.saving import load, save
    from bayesdict.io import read_dataset
    from bayesdict.isvm.estimator import GibbsISVMClassifier
    from bayesdict.jbdc.dictionary import BetaProcessDictionary
    from bayesdict.jbdc.estimator import JBDCClassifier
    from bayesdict.m2dpm.estimator import M2DPMClassifier
    from bayesdict.variational.estimator import VariationalISVMClassifier

__all__ = [
    "BetaProcessDictionary",
    "GibbsISVMClassifier",
    "JBDCClassifier",
    "M2DPMClassifier",
    "VariationalISVMClassifier",
    "load",
    "read_dataset",
    "save",
]

# Imported on first use, so that `bayesdict --help` does not wait for scikit-learn.
_HOMES = {
    "load": "bayesdict.core.saving",
    "read_dataset": "bayesdict.io",
    "save": "bayesdict.core.saving",
    "BetaProcessDictionary": "bayesdict.jbdc.dictionary",
    "GibbsISVMClassifier": "bayesdict.isvm.estimator",
    "JBDCClassifier": "bayesdict.jbdc.estimator",
    "M2DPMClassifier": "bayesdict.m2dpm.estimator",
    "VariationalISVMClassifier": "bayesdict.variational.estimator",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bayesdict' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
