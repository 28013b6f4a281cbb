"""A table of what each cluster's rows have in columns that the model never saw."""

import warnings
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from bayesdict.diagnostics import diagnose
from bayesdict.estimators.mixtures.base import MixtureClassifier


def summarise_clusters(
    model: MixtureClassifier, columns: pd.DataFrame | Mapping[Hashable, ArrayLike]
) -> pd.DataFrame:
    """Describe each cluster of a fitted mixture by side columns, such as age or diagnosis.

    Parameters
    ----------
    model : estimator
        Any fitted mixture of this package. Its ``labels_`` give the clusters.
    columns : DataFrame or dict of arrays
        A value for each training row, in the order that ``fit`` saw them; an index is ignored.
        Missing values are skipped.

    Returns
    -------
    DataFrame
        A row for each cluster, with its number of ``rows``. A column of numbers or booleans gives
        ``NAME mean`` and ``NAME sd``. Any other gives ``NAME mode``, its commonest value, and
        ``NAME share``, the part of the known values that this makes up. A column with missing
        values also gives ``NAME missing``, their count.

    Warns
    -----
    ConvergenceWarning
        If the model is a sampler whose chains :doc:`did not mix </diagnostics>`.

    Examples
    --------
    >>> from bayesdict import M2DPMClassifier
    >>> from bayesdict.isvm import summarise_clusters
    >>> X, y = [[0.0], [0.1], [0.2], [9.0], [9.1]], [0, 1, 0, 0, 1]
    >>> model = M2DPMClassifier(gate_weight=10, random_state=0).fit(X, y)
    >>> side = {"age": [60, 64, 68, 77, None], "site": ["a", "a", "b", "c", "c"]}
    >>> summarise_clusters(model, side).round(2)  # doctest: +NORMALIZE_WHITESPACE
             rows  age mean  age sd  age missing site mode  site share
    cluster
    0           3      64.0     4.0            0         a        0.67
    1           2      77.0     NaN            1         c        1.00
    """
    if not isinstance(model, MixtureClassifier):
        raise ValueError(
            f"model must be a mixture, such as M2DPMClassifier; got {type(model).__name__}. "
            "From a pipeline, pass its last step."
        )
    check_is_fitted(model)
    if not isinstance(columns, Mapping | pd.DataFrame):
        raise ValueError(
            f"columns must be a DataFrame or a dict of arrays; got {type(columns).__name__}."
        )
    table = pd.DataFrame({"rows": model.cluster_sizes_}).rename_axis("cluster")
    for name, values in columns.items():
        if np.shape(values) != model.labels_.shape:
            raise ValueError(
                f"Column {name!r} needs a value for each of the {len(model.labels_)} training "
                f"rows; got the shape {np.shape(values)}."
            )
        summary = _summarise(pd.Series(values).reset_index(drop=True), model.labels_)
        summary = summary.add_prefix(f"{name} ")
        if summary.columns.isin(table.columns).any():
            raise ValueError(f"Two columns are named {name!r}.")
        table = table.join(summary)
    if hasattr(model, "trace_"):
        _warn_unless_mixed(model)
    return table


def _warn_unless_mixed(model: MixtureClassifier) -> None:
    diagnosis = diagnose(model)
    if diagnosis.mixed:
        return
    message = f"Another run may find other clusters. {diagnosis.verdict}"
    if wanted := diagnosis.sweeps_wanted:
        settings = f"warm_start=False, n_sweeps={wanted}"
        if model._chains:  # A compact file has none.
            settings = f"warm_start=True, n_sweeps={wanted - model._chains[0].n_sweeps}"
        message += f" To run on: model.set_params({settings}).fit(X, y)"
    warnings.warn(message, ConvergenceWarning, stacklevel=3)


def _summarise(values: pd.Series, clusters: np.ndarray) -> pd.DataFrame:
    known = values.dropna()
    its_clusters = clusters[known.index]
    if infer_dtype(known) in ("integer", "floating", "mixed-integer-float", "boolean", "empty"):
        summary = known.astype(float).groupby(its_clusters).agg(mean="mean", sd="std")
    else:
        summary = known.astype(object).groupby(its_clusters).agg(mode=_mode, share=_share)
    summary = summary.reindex(range(clusters.max() + 1))
    if len(known) < len(values):
        summary["missing"] = values.isna().groupby(clusters).sum()
    return summary


def _mode(values: pd.Series) -> Hashable:
    return values.value_counts(sort=False).idxmax()


def _share(values: pd.Series) -> float:
    return values.value_counts(normalize=True).max()
