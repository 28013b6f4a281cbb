"""The default K and prior. The sources leave both open, so these are this project's choices."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace

import numpy as np

from bayesdict.core.arrays import Floats
from bayesdict.jbdc.model import Data, Prior

# Bounds on the noise of a start that fits exactly. Any less would be lost in rounding.
LEAST_NOISE, MOST_NOISE = 1e-13, 1e-6
ROWS_FOR_SPECTRUM = 128


def default_n_atoms(data: Data) -> int:
    """K = min(⌈1.25 N⌉, 1024) with the label channel, and otherwise at most 128."""
    return min(math.ceil(1.25 * len(data.Y)), 1024 if data.label_channel else 128)


def expects_dense_codes(prior: Prior, n_atoms: int) -> bool:
    """Whether the prior has a row use a quarter of the atoms or more."""
    return prior.a >= prior.b * (n_atoms - 1) / 3


def default_n_draws(n_rows: int) -> int:
    """Eight, or as few as two: each draw holds a code for every row."""
    return min(max(160_000 // n_rows, 2), 8)


def negligible_variance(Y: Floats) -> float:
    """A noise variance that hides none of the rows' detail, as a share of their squared length.

    With an atom for each row the data cannot tell the noise, and the chain keeps what it is given.
    So it is given a tenth of the variance along one of the rows' narrowest principal axes.
    """
    rows = Y[:: math.ceil(len(Y) / ROWS_FOR_SPECTRUM)]
    spreads = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)
    shares = spreads**2 / max(np.vdot(rows, rows), 1e-90)
    shares = shares[shares > 1e-24]  # The others are rounding.
    if len(shares) == 0:
        return MOST_NOISE
    # In wide data, each of the few axes gathers the noise of many columns.
    columns_per_axis = max(Y.shape[1] / len(rows), 1)
    narrow = np.quantile(shares, 0.1, method="lower") / columns_per_axis
    # A power of ten, so that rounding in the SVD cannot change the chain.
    return float(np.clip(10.0 ** round(math.log10(narrow / 10)), LEAST_NOISE, MOST_NOISE))


def resolve_prior(prior: Prior | Mapping[str, float] | None, data: Data, n_atoms: int) -> Prior:
    """A Prior as it is; otherwise the default for these data, with any named numbers replaced."""
    if isinstance(prior, Prior):
        return prior
    changes = {} if prior is None else prior
    names = [field.name for field in fields(Prior)]
    if not isinstance(changes, Mapping) or not set(changes) <= set(names):
        raise ValueError(
            f"prior must be a Prior, or a dict with keys among {', '.join(names)}; got {prior!r}."
        )
    default = sparse_prior(data)
    if data.label_channel:  # Even with gaps: under dense codes t would forget s at once.
        strength = data.class_sizes.min() / 4
        default = replace(default, a=strength, b=strength)
        if n_atoms >= len(data.Y):  # Each sweep adds a little of f to the noise.
            default = replace(default, f=negligible_variance(data.Y))
    elif data.observed is not None:
        default = replace(default, a=n_atoms, b=1, max_lambda_y=10 * data.Y.shape[1])
    return replace(default, **changes)


def sparse_prior(data: Data) -> Prior:
    """The default for complete rows with no labels: few atoms, each used by few rows."""
    N, L = data.Y.shape
    return Prior(
        a=1, b=max(N / 8, 1), c=1, d=1, e=1e-6, f=1e-6, lambda_phi=L, lambda_psi=data.n_classes
    )
