"""Choosing how the commands scale a file's features."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesdict.core.arrays import Floats
    from bayesdict.io import Dataset

MEANINGS = {
    "columns": "each column is standardised",
    "rows": "each row is brought to unit length, as suits images and spectra",
    "common": "the columns are centred, and divided by one number",
    "none": "the columns keep their units",
}
# So many columns, of so even a range, are taken to share a unit, as pixels do.
FEWEST_COLUMNS, WIDEST_RATIO = 64, 10
# Lengths vary widely if their logarithms have this standard deviation.
WIDE_LENGTHS = 0.3
# If the class explains more of their variance than this, lengths are a signal, not a nuisance.
TELLING_SHARE = 0.25
# Rows within this angle of their mean need the centring that only "columns" gives JBDC.
NARROWEST_CONE = 0.03


def choose_scaling(model: str, asked: str | None, dataset: "Dataset") -> str:
    """The scaling that was asked for, or else the one that suits this model and these data."""
    if asked == ("common" if model == "jbdc" else "rows"):
        raise ValueError(f"--scaling {asked} does not apply to --model {model}.")
    if asked or model != "jbdc" or dataset.X.shape[1] < FEWEST_COLUMNS:
        return asked or "columns"
    return _for_many_columns(dataset.X, dataset.y)


def _for_many_columns(X: "Floats", y: Any) -> str:
    import numpy as np

    is_gap = np.isnan(X)
    X = np.where(is_gap, np.nansum(X, axis=0) / (~is_gap).sum(axis=0).clip(1), X)
    lengths = np.hypot.reduce(X, axis=1)
    if not (kept := lengths > 0).any():
        return "columns"
    directions = X[kept] / lengths[kept, None]
    if directions.var(axis=0).sum() < NARROWEST_CONE**2:
        return "columns"
    logs, y = np.log(lengths[kept]), np.unique(y[kept], return_inverse=True)[1]
    if np.abs(logs).max() < 0.01:  # Someone has scaled the rows already.
        return "none"
    if not _share_a_unit(X):
        return "columns"
    class_means = np.bincount(y, logs) / np.bincount(y)
    is_nuisance = logs.std() > WIDE_LENGTHS and class_means[y].var() < TELLING_SHARE * logs.var()
    return "rows" if is_nuisance else "none"


def _share_a_unit(X: "Floats") -> bool:
    import numpy as np

    ranges = np.ptp(X, axis=0)
    # A picture's corners barely vary, so a tenth of the columns may be narrow, if not by far.
    least, low, usual, most = np.quantile(ranges[ranges > 0], [0, 0.1, 0.5, 1])
    return bool(most / WIDEST_RATIO <= usual <= min(low * WIDEST_RATIO, least * 255))
