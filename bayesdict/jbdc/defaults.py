"""The default K and prior. The sources leave both open, so these are this project's choices."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace

from bayesdict.jbdc.model import Data, Prior


def default_n_atoms(data: Data) -> int:
    """K = min(⌈1.25 N⌉, 1024) with the label channel, and otherwise at most 128."""
    return min(math.ceil(1.25 * len(data.Y)), 1024 if data.label_channel else 128)


def expects_dense_codes(prior: Prior, n_atoms: int) -> bool:
    """Whether the prior has a row use a quarter of the atoms or more."""
    return prior.a >= prior.b * (n_atoms - 1) / 3


def default_n_draws(n_rows: int) -> int:
    """Eight, or as few as two: each draw holds a code for every row."""
    return min(max(160_000 // n_rows, 2), 8)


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
    elif data.observed is not None:
        default = replace(default, a=n_atoms, b=1, max_lambda_y=10 * data.Y.shape[1])
    return replace(default, **changes)


def sparse_prior(data: Data) -> Prior:
    """The default for complete rows with no labels: few atoms, each used by few rows."""
    N, L = data.Y.shape
    return Prior(
        a=1, b=max(N / 8, 1), c=1, d=1, e=1e-6, f=1e-6, lambda_phi=L, lambda_psi=data.n_classes
    )
