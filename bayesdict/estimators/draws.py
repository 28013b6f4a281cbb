"""A sampler's kept draws as named arrays: its ``draws_``."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from bayesdict.core.chain import kept_sweeps
from bayesdict.estimators.mixins import Estimator


def stack_draws(model: Estimator, draws: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """One array for each name, indexed by chain and draw. ``draws`` lists them chain by chain."""
    n_chains, n_traced = model.trace_["log_joint"].shape
    sweeps = kept_sweeps(n_traced - 1, len(draws) // n_chains)
    arrays = {"sweep": np.tile(sweeps, n_chains)}
    arrays |= {name: _padded([draw[name] for draw in draws]) for name in draws[0]}
    return {name: x.reshape(n_chains, len(sweeps), *x.shape[1:]) for name, x in arrays.items()}


def _padded(values: list[Any]) -> np.ndarray:
    """The values in one array, each grown with zeros to the largest. Sparse ones stay sparse."""
    shape = tuple(np.max([np.shape(value) for value in values], axis=0).astype(int))
    if issparse(values[0]):
        copies = [csr_array(value, copy=True) for value in values]
        for copy in copies:
            copy.resize(shape)
        return np.fromiter(copies, dtype=object)
    stacked = np.zeros((len(values), *shape), dtype=np.asarray(values[0]).dtype)
    for number, value in enumerate(values):
        corner = tuple(slice(length) for length in np.shape(value))
        stacked[number, ...][corner] = value
    return stacked
