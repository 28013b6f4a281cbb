"""Generated cases for the infinite SVM's functions, and tiny problems for its sweep."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, product
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesdict import isvm
from bayesdict.core.arrays import Floats
from bayesdict.core.checks import check_choice
from bayesdict.core.distributions import Gamma, InverseGamma
from bayesdict.isvm import families
from bayesdict.isvm.diagonal import SAMPLED_FAMILIES, Diagonal
from bayesdict.isvm.families import FAMILIES
from bayesdict.verify.models import positive, signed

ISVMCase = tuple[isvm.State, isvm.Data, isvm.Prior]
FAMILY_NOTE = "# A family has name, A and B. All five families are tried, not only the Gaussian.\n"
X = np.array([[-1.5], [-0.5], [0.2], [1], [2]])
COUNTS = [[0, 3], [1, 1], [0, 0], [4, 1], [2, 0]]
DIAGONAL = Diagonal([0.3], 0.6, shape=1.5, weight=0.7, floor=0.05)
MIXTURES: dict[str, tuple[Any, dict[str, Any]]] = {
    "gaussian": (X, {}),
    "poisson": ([[0], [1], [1], [3], [6]], {"family": families.Poisson([1.5], 0.7)}),
    "bernoulli": ([[0], [0], [1], [0], [1]], {"family": families.Bernoulli([0.6], 0.9)}),
    "exponential": (np.exp(X), {"family": families.Exponential([1.5], 2)}),
    "multinomial": (COUNTS, {"family": families.Multinomial([0.8, 1.3])}),
    "diagonal": (DIAGONAL.statistics(X), {"family": DIAGONAL}),
    "alpha": (X, {"alpha": Gamma(2, 1.5)}),
    "variance": (X, {"variance": InverseGamma(3, 1)}),
    "three classes": (X, {}),
    "three rows": (X[:3] / 5, {"nu": 5}),
}


def rows_of(family: str, shape: tuple[int, int], rng: Generator) -> Floats:
    """Rows within a family's support."""
    if family == "diagonal":  # Values, and their squares with a floor.
        values = signed(rng, *shape)
        return np.hstack([values, values**2 + 0.25])
    if family in ("gaussian", "exponential"):
        return (signed if family == "gaussian" else positive)(rng, *shape)
    return rng.integers(2 if family == "bernoulli" else 5, size=shape).astype(float)


def means_of(family: str, shape: tuple[int, ...], rng: Generator) -> Floats:
    """Values of μ within a family's range."""
    mu = rng.integers(1, 20, shape) / 20
    return mu / mu.sum(axis=-1, keepdims=True) if family == "multinomial" else mu


def isvm_case(
    family: str, n: int, d: int, C: int, rng: Generator, scale: Callable[[], float] | None = None
) -> ISVMCase:
    """One case with n ≥ C rows. ``scale`` supplies the variances."""
    draw, gaussian = scale or (lambda: float(positive(rng))), family == "gaussian"
    prior = isvm.Prior(
        SAMPLED_FAMILIES[family](positive(rng, d), [draw() for _ in range(d)]),
        c=positive(rng),
        nu=draw() ** 0.5 if scale else draw(),
        margin=positive(rng),
        alpha=Gamma(*positive(rng, 2)),
        variance=InverseGamma(*positive(rng, 2)) if gaussian else None,
    )
    labels = rng.permutation(np.arange(n) % C)
    data = isvm.Data(rows_of(family, (n, d), rng), labels, signed(rng, n, d))
    z = np.unique(rng.integers(3, size=n), return_inverse=True)[1]
    mu = means_of(family, (z.max() + 1, prior.family.width), rng)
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


def tiny_mixture(name: str = "gaussian") -> ISVMCase:
    """A tiny (state, data, prior) for :func:`check_enumeration`.

    ``name`` is a family, ``"alpha"`` or ``"variance"`` to learn that, or ``"three classes"``; these
    have five rows. In ``"three rows"`` the clusters change so often that a stale ω shows quickly.
    """
    check_choice("name", name, MIXTURES)
    rows, changes = MIXTURES[name]
    labels = [0, 1, 2, 0, 1] if name == "three classes" else [1, 0, 1, 1, 0]
    n = len(rows)
    data = isvm.Data(np.array(rows), labels[:n], np.column_stack([X[:n], np.ones(n)]))
    mu, eta = np.full((1, data.X.shape[1]), 0.5), np.zeros((1, data.n_scores, 2))
    prior = replace(isvm.Prior(families.Gaussian([0.0]), c=1, nu=1.5), **changes)
    return isvm.State(np.zeros(n, dtype=np.intp), mu, eta), data, prior
