"""The whole-algorithm checks of Gibbs-iSVM's relatives: the variational descent, and dpMNL."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from scipy.special import softmax

from bayesdict import variational
from bayesdict.baselines import dpmnl_sweep
from bayesdict.core.arrays import Floats
from bayesdict.core.threads import serial_blas
from bayesdict.verify.mixtures import check_descent, check_enumeration
from bayesdict.verify.result import Result
from bayesdict.verify.variational_identities import variational_cases

VARIATIONAL_STEPS = [
    f"update_{part}" for part in ("sticks", "means", "variance", "classifiers", "responsibilities")
]


def variational_descent(module: Any, cases: Iterable[tuple]) -> Result:
    """The descent check of a module with the five variational steps."""
    steps = {name: getattr(module, name) for name in VARIATIONAL_STEPS}
    return check_descent(variational.objective, steps, cases)


def logit_factor(scores: Floats, label: int) -> Floats:
    """dpMNL's chance of the label, written apart from its sampler's."""
    return softmax(scores, axis=1)[:, label]


def dpmnl_enumeration(name: str, n_sweeps: int = 3000, seed: int = 0) -> Result:
    """The enumeration check of dpMNL's sampler, on a tiny Gaussian mixture with a fixed α."""
    from bayesdict.verify.suite import tiny_mixture  # The suite imports this module.

    with serial_blas():
        return check_enumeration(
            dpmnl_sweep.sweep, *tiny_mixture(name), n_sweeps, seed=seed, label_factor=logit_factor
        )


def checks(seed: int = 0) -> Iterator[Result]:
    """The checks for ``bayesdict verify``."""
    result = variational_descent(variational.descent, variational_cases(seed))
    yield replace(result, name="descent, variational", equation="variational-round")
    result = dpmnl_enumeration("gaussian", seed=seed)
    yield replace(result, name="enumeration, dpMNL", equation="dpmnl-slice")
