"""From a user's rows to those that a model sees."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import norm

from bayesdict.core.arrays import Flags, Floats, Integers


class Scaler(NamedTuple):
    """Y = (X − centre) / spread, after each row is brought to unit length if ``by_rows``."""

    by_rows: bool
    centre: Floats
    spread: Floats
    scale: float  #: The part of ``spread`` that all columns share.
    constant: Flags  #: The columns that had one value, their ``centre``. They are 0 in Y.
    low: Floats  #: The least that training saw of each column, in rows of unit length if need be.
    high: Floats  #: The most.
    usual: Floats  #: Both as two rows, but no further from the mean than 5 standard deviations.

    def __str__(self) -> str:
        text = "centred" if self.centre[~self.constant].any() else "not centred"
        if abs(self.scale - 1) > 1e-4:
            text += f", divided by {self.scale:.4g}"
        if self.constant.any():
            text += f", constant columns ignored ({self.constant.sum()})"
        return text

    def lengths(self, X: Floats) -> Floats | float:
        """What each row is first divided by."""
        return row_lengths(np.where(self.constant, 0, X)) if self.by_rows else 1.0

    def lengths_behind(self, rest: Floats) -> Floats | float:
        """The length ℓ of each row that is ℓ ``centre`` + ``rest``, as a factor for each column."""
        if not self.by_rows:
            return 1.0
        centre = self.centre[~self.constant]
        rest = rest[:, ~self.constant]
        # The positive root of |ℓ centre + rest|² = ℓ².
        along = rest @ centre
        slack = max(1 - centre @ centre, 1e-12)
        lengths = (along + np.sqrt(along**2 + slack * np.sum(rest**2, axis=1))) / slack
        return np.where(self.constant, 1, lengths[:, None])

    def apply(self, X: Floats) -> Floats:
        """The scaled rows. The clip only keeps the squares of absurd new rows finite."""
        with np.errstate(over="ignore"):
            Y = X / self.lengths(X)
            Y -= self.centre
            Y /= self.spread
        Y[:, self.constant] = 0
        return Y.clip(-1e60, 1e60, out=Y)

    def stray_columns(self, X: Floats) -> Integers:
        """The columns in which new rows lie far outside the training rows."""
        if self.by_rows:
            X = np.where(self.constant, X, np.where(self.constant, 0, X) / self.lengths(X))
        width = self.high - self.low
        n_observed = np.count_nonzero(~np.isnan(X), axis=0)
        widest = np.max(width / self.spread, where=np.isfinite(width), initial=0) * self.spread

        def n_outside(low: Floats, high: Floats) -> Integers:
            return np.count_nonzero(np.less(X, low) | np.greater(X, high), axis=0)

        # Most rows are unusual, or some are absurd. One row easily leaves a column that hardly
        # varied, such as a rare word's, so the second test takes the widest range in Y.
        is_shifted = n_outside(*self.usual) >= np.maximum(0.75 * n_observed, 10)
        is_absurd = n_outside(self.low - 10 * widest, self.high + 10 * widest) > n_observed // 100
        return np.flatnonzero(is_shifted | (is_absurd & ~self.constant))


def fit_scaler(X: Floats, scaling: str, centred: bool, unit_length: bool = False) -> Scaler:
    """The scaler for these training rows, which may have gaps.

    With ``unit_length`` the rows end with a mean squared length of 1.
    """
    L = X.shape[1]
    n_observed = np.count_nonzero(~np.isnan(X), axis=0)
    values = np.fmin.reduce(X)
    constant = constant_columns(X)
    Y = np.where(constant, 0, X)
    if scaling == "rows":
        Y /= row_lengths(Y)
    low = np.where(constant, values, np.nan_to_num(np.fmin.reduce(Y), nan=-np.inf))
    high = np.where(constant, values, np.nan_to_num(np.fmax.reduce(Y), nan=np.inf))
    mean = np.nansum(Y, axis=0) / n_observed.clip(1)
    Y -= mean
    np.nan_to_num(Y, copy=False)
    # SciPy's norm of a vector does not underflow on tiny values, as NumPy's does.
    lengths = np.array([norm(column, check_finite=False) for column in Y.T])
    deviation = lengths / np.sqrt(n_observed.clip(1))
    reach = np.where(deviation > 0, 5 * deviation, np.inf)
    usual = np.array([np.maximum(low, mean - reach), np.minimum(high, mean + reach)])
    usual += 1e-12 * np.abs(usual) * [[-1], [1]]  # Rounding does not make a row unusual.
    spread = np.where(deviation > 0, deviation, 1) if scaling == "columns" else np.ones(L)
    Y /= spread
    if not centred:
        Y = Y + mean / spread
        mean = np.zeros(L)
    scale = 1.0
    if unit_length or scaling == "common":
        n_terms = n_observed.sum() / L if unit_length else n_observed.sum()  # Rows, or else cells.
        scale = float(norm(Y.ravel()) / np.sqrt(n_terms)) or 1.0
    centre = np.where(constant, values, mean)
    return Scaler(scaling == "rows", centre, spread * scale, scale, constant, low, high, usual)


def constant_columns(X: Floats) -> Flags:
    """The columns whose values differ by no more than rounding, which must not be blown up."""
    low = np.fmin.reduce(X)
    high = np.fmax.reduce(X)
    return high - low <= 1e-12 * np.abs(high)


def row_lengths(X: Floats) -> Floats:
    """As a column. A row with gaps is taken to be as large there as elsewhere."""
    seen = np.mean(~np.isnan(X), axis=1, keepdims=True).clip(1e-12)
    lengths = np.hypot.reduce(np.abs(np.nan_to_num(X)), axis=1, keepdims=True) / np.sqrt(seen)
    return np.where(lengths > 0, lengths, 1)
