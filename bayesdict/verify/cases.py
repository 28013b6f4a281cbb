"""Small generated problems, from the smallest up, with numbers short enough to check by hand.

A case's state, data and prior have nothing to do with one another: a conditional must be right at
every state, not only at likely ones.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, product
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesdict import isvm, jbdc, m2dpm
from bayesdict.core.arrays import Floats
from bayesdict.core.distributions import Gamma, InverseGamma
from bayesdict.isvm.families import FAMILIES

JBDCCase = tuple[jbdc.State, jbdc.Data, jbdc.Prior]
ISVMCase = tuple[isvm.State, isvm.Data, isvm.Prior]
M2DPMCase = tuple[m2dpm.State, isvm.Data, m2dpm.Settings]
TENTHS = np.setdiff1d(np.arange(2, 30), [10, 20]) / 10
SIGNS = np.array([-1, 1])


def positive(rng: Generator, *shape: int) -> Any:
    """Numbers from 0.2 to 2.9 with one decimal, but never 1 or 2, which would hide mistakes."""
    return TENTHS[rng.integers(len(TENTHS), size=shape or None)]


def signed(rng: Generator, *shape: int) -> Any:
    """The same with random signs."""
    return positive(rng, *shape) * SIGNS[rng.integers(2, size=shape or None)]


def jbdc_case(
    N: int, L: int, C: int, K: int, rng: Generator, precision: Callable[[], float] | None = None
) -> JBDCCase:
    """One case of this shape. ``precision`` supplies every λ."""
    draw = precision or (lambda: float(positive(rng)))
    state = jbdc.State(
        phi=signed(rng, K, L),
        psi=signed(rng, K, C),
        z=rng.random((N, K)) < 0.6,
        s=signed(rng, N, K),
        t=signed(rng, N, K),
        logit_pi=signed(rng, C, K),
        lambda_s=np.array([draw() for _ in range(C)]),
        lambda_t=np.array([draw() for _ in range(C)]),
        lambda_y=draw(),
        lambda_h=draw(),
    )
    data = jbdc.Data(signed(rng, N, L), rng.integers(C, size=N), signed(rng, N, C))
    a, b, c, d, e, f = positive(rng, 6)
    return state, data, jbdc.Prior(a, b, c, d, e, f, draw(), draw())


def jbdc_cases(seed: int = 0) -> Iterator[JBDCCase]:
    """Cases for JBDC, each a (state, data, prior), from one row and one feature up."""
    rng = np.random.default_rng(seed)
    shapes = sorted(product((1, 2, 4), (1, 3), (1, 2), (2, 3)), key=lambda shape: np.prod(shape))
    for shape in shapes:
        yield jbdc_case(*shape, rng)
        yield jbdc_case(*shape, rng)


def rows_of(family: str, shape: tuple[int, int], rng: Generator) -> Floats:
    """Rows within a family's support."""
    if family in ("gaussian", "exponential"):
        return (signed if family == "gaussian" else positive)(rng, *shape)
    return rng.integers(2 if family == "bernoulli" else 5, size=shape).astype(float)


def means_of(family: str, shape: tuple[int, ...], rng: Generator) -> Floats:
    """Values of μ within a family's range."""
    mu = rng.integers(1, 20, shape) / 20
    return mu / mu.sum(axis=-1, keepdims=True) if family == "multinomial" else mu


def isvm_case(
    family: str,
    n: int,
    d: int,
    C: int,
    rng: Generator,
    scale: Callable[[], float] | None = None,
) -> ISVMCase:
    """One case with n ≥ C rows. ``scale`` supplies the variances."""
    draw, gaussian = scale or (lambda: float(positive(rng))), family == "gaussian"
    prior = isvm.Prior(
        FAMILIES[family](positive(rng, d), [draw() for _ in range(d)]),
        c=positive(rng),
        nu=draw() ** 0.5 if scale else draw(),
        margin=positive(rng),
        alpha=Gamma(*positive(rng, 2)),
        variance=InverseGamma(*positive(rng, 2)) if gaussian else None,
    )
    labels = rng.permutation(np.arange(n) % C)
    data = isvm.Data(rows_of(family, (n, d), rng), labels, signed(rng, n, d))
    z = np.unique(rng.integers(3, size=n), return_inverse=True)[1]
    mu = means_of(family, (z.max() + 1, d), rng)
    eta = signed(rng, len(mu), data.n_scores, d)
    return isvm.State(z, mu, eta, positive(rng), draw() if gaussian else 1.0), data, prior


def isvm_cases(
    seed: int = 0, families: Sequence[str] = tuple(FAMILIES), classes: Sequence[int] = (2, 3)
) -> Iterator[ISVMCase]:
    """Cases for the infinite SVM, each a (state, data, prior), from two rows and one column up."""
    rng, kinds = np.random.default_rng(seed), cycle(product(classes, families))
    for extra_rows, d in (0, 1), (1, 2), (4, 2), (6, 3):
        for _ in range(10):
            C, family = next(kinds)
            yield isvm_case(family, C + extra_rows, d, C, rng)


def as_m2dpm(case: ISVMCase, gate_weight: float, penalty: float) -> M2DPMCase:
    """The same problem for M2DPM, with its rows moved inside the family's range."""
    state, data, prior = case
    if prior.family.name != "gaussian":
        data.X = 0.99 * data.X + 0.01 * prior.family.column_means(data.X)
    settings = m2dpm.Settings(prior.family, prior.c, prior.nu, prior.margin, gate_weight, penalty)
    duals = np.zeros((len(data.X), data.n_classes))
    return m2dpm.State(state.z, state.mu, state.eta, duals), data, settings


def m2dpm_cases(
    seed: int = 0, families: Sequence[str] = tuple(FAMILIES), classes: Sequence[int] = (2, 3)
) -> Iterator[M2DPMCase]:
    """Cases for M2DPM, each a (state, data, settings)."""
    rng = np.random.default_rng([seed, 1])
    for case in isvm_cases(seed, families, classes):
        yield as_m2dpm(case, *positive(rng, 2))
