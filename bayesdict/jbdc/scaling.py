"""From a user's rows to the sampler's, whose mean squared length is 1."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import norm

from bayesdict.core.arrays import Floats

SCALINGS = ("auto", "none", "columns", "rows")
# A column with so many times the median spread is taken to have other units.
WIDEST_SPREAD = 10


class Scaler(NamedTuple):
    """Y = (X − centre) / spread, after each row is brought to unit length if ``by_rows``."""

    by_rows: bool
    centre: Floats
    spread: Floats
    scale: float  #: The part of ``spread`` that all columns share.

    def lengths(self, X: Floats) -> Floats | float:
        """What each row is first divided by."""
        return _row_lengths(X) if self.by_rows else 1.0

    def apply(self, X: Floats) -> Floats:
        """The scaled rows. The clip only keeps the squares of absurd new rows finite."""
        Y = X / self.lengths(X)
        Y -= self.centre
        with np.errstate(over="ignore"):
            Y /= self.spread
        return Y.clip(-1e60, 1e60, out=Y)


def resolve_scaling(scaling: str, X: Floats, labelled: bool) -> str:
    """What "auto" stands for. A classifier of complete rows learns no noise level to be misled."""
    if scaling != "auto":
        return scaling
    if labelled and not np.isnan(X.min()):
        return "none"
    spreads = fit_scaler(X, "columns", centred=True).spread[np.fmax.reduce(X) > np.fmin.reduce(X)]
    is_uneven = spreads.size and spreads.max() > WIDEST_SPREAD * np.quantile(
        spreads, 0.5, method="lower"
    )
    return "columns" if is_uneven else "none"


def fit_scaler(X: Floats, scaling: str, centred: bool) -> Scaler:
    """The scaler for these training rows, which may have gaps."""
    (N, L), has_gaps = X.shape, np.isnan(X.min())
    centre, spread, n_seen = np.zeros(L), np.ones(L), np.full(L, N)
    if scaling == "rows":
        X = X / _row_lengths(X)
    if centred or has_gaps or scaling == "columns" or _is_mostly_offset(X):
        n_seen = np.count_nonzero(~np.isnan(X), axis=0)
        centre = np.nansum(X, axis=0) / n_seen.clip(1)
        X = np.nan_to_num(X - centre, copy=False)
        # A constant column is left with rounding errors, which must not be blown up.
        X[:, np.abs(X).max(axis=0) <= 1e-12 * np.abs(centre)] = 0
    if scaling == "columns":
        spread = np.array([norm(column) for column in X.T]) / np.sqrt(n_seen.clip(1))
        spread[spread == 0] = 1
        X = X / spread
    # SciPy's norm of a vector does not underflow on tiny values, as NumPy's does.
    scale = float(norm(X.ravel()) / np.sqrt(n_seen.sum() / L)) or 1.0
    return Scaler(scaling == "rows", centre, spread * scale, scale)


def _is_mostly_offset(X: Floats) -> bool:
    """Whether the rows differ by so little of their length that the start would call it noise."""
    return bool(norm(X.mean(axis=0)) * np.sqrt(len(X)) > np.sqrt(1 - 1e-3) * norm(X.ravel()))


def _row_lengths(X: Floats) -> Floats:
    """A row with gaps is taken to be as large there as elsewhere."""
    seen = np.mean(~np.isnan(X), axis=1, keepdims=True).clip(1e-12)
    lengths = np.hypot.reduce(np.abs(np.nan_to_num(X)), axis=1, keepdims=True) / np.sqrt(seen)
    return np.where(lengths > 0, lengths, 1)
