"""The whole-algorithm checks of Gibbs-iSVM's relatives: the variational descent, and dpMNL."""

from collections.abc import Callable, Iterable
from copy import copy
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import expit, softmax

from bayesdict import isvm, variational
from bayesdict.core.arrays import Floats
from bayesdict.core.distributions import InverseGamma
from bayesdict.core.threads import serial_blas
from bayesdict.isvm.families import Gaussian
from bayesdict.verify.cases import ISVMCase
from bayesdict.verify.mixtures import check_descent, check_enumeration
from bayesdict.verify.result import Result
from bayesdict.verify.sampling import check_invariance

VARIATIONAL_STEPS = [
    f"update_{part}" for part in ("sticks", "means", "variance", "classifiers", "responsibilities")
]
# The problem for dpMNL's invariance. Its many small clusters have one weight each, which gives the
# leapfrog its longest steps; with fewer clusters or more weights, a wrong acceptance rule hides.
N_ROWS, ALPHA, VARIANCE = 30, 12.0, InverseGamma(3, 2)
PRIOR = isvm.Prior(Gaussian([0.3, -0.6], [0.8, 1.7]), nu=1.5, variance=VARIANCE)
BLANK = isvm.Data(np.zeros((N_ROWS, 2)), np.zeros(N_ROWS), np.linspace(-1, 1.5, N_ROWS)[:, None])


def variational_descent(module: Any, cases: Iterable[tuple]) -> Result:
    """The descent check of a module with the five variational steps."""
    steps = {name: getattr(module, name) for name in VARIATIONAL_STEPS}
    return check_descent(variational.objective, steps, cases)


def dpmnl_enumeration(sweep: Callable, problem: ISVMCase, **options: Any) -> Result:
    """The enumeration check of a dpMNL sweep, on a tiny Gaussian mixture with a fixed α."""

    def logit(scores: Floats, label: int) -> Floats:
        return softmax(scores, axis=1)[:, label]

    with serial_blas():
        return check_enumeration(sweep, *problem, label_factor=logit, **options)


def dpmnl_invariance(sweep: Callable, reassign: bool, **options: Any) -> Result:
    """The invariance check of a dpMNL sweep. Unlike the hinge's φ, a logit can draw labels."""
    with serial_blas():
        return check_invariance(
            _simulate,
            lambda state, data, rng: sweep(state, data, PRIOR, rng, reassign),
            _summaries,
            lambda state, data, rng: _simulate_data(state, rng),
            **options,
        )


def _simulate(rng: Generator) -> tuple[isvm.State, isvm.Data]:
    z = [0]
    for n in range(1, N_ROWS):
        neighbour = int(rng.random() * (n + ALPHA))
        z.append(z[neighbour] if neighbour < n else max(z) + 1)
    mu = np.array([PRIOR.family.prior().draw(rng) for _ in range(max(z) + 1)])
    eta = PRIOR.nu * rng.standard_normal((len(mu), 1, 1))
    state = isvm.State(np.array(z, dtype=np.intp), mu, eta, ALPHA, float(VARIANCE.draw(rng)))
    return state, _simulate_data(state, rng)


def _scores(state: isvm.State) -> Floats:
    return state.eta[state.z, 0, 0] * BLANK.U[:, 0]


def _simulate_data(state: isvm.State, rng: Generator) -> isvm.Data:
    data = copy(BLANK)  # A new Data would renumber the labels when a class does not turn up.
    data.X = rng.normal(state.mu[state.z], np.sqrt(state.variance))
    data.labels = (rng.random(N_ROWS) < expit(_scores(state))).astype(np.intp)
    return data


def _summaries(state: isvm.State, data: isvm.Data) -> dict[str, float]:
    chances = expit((2 * data.labels - 1) * _scores(state))
    return {
        "clusters": len(state.mu),
        "largest cluster": state.sizes.max(),
        "variance": state.variance,
        "mu": state.mu.mean(),
        "eta squared": np.mean(state.eta**2),
        "x misfit": np.mean((data.X - state.mu[state.z]) ** 2) / state.variance,
        "label misfit": -np.log(chances).mean(),
    }
