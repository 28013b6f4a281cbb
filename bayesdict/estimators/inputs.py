"""Checking the rows and labels that an estimator is given, and leaving a refused fit whole."""

import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import fields

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesdict.bars import showing
from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import as_finite_matrix, describe_column
from bayesdict.core.labels import number_classes, refuse_missing
from bayesdict.core.threads import serial_blas
from bayesdict.estimators.mixins import Estimator
from bayesdict.estimators.plan import Parameters

MOST_CLASSES = 10_000
AS_FLOATS = {"dtype": np.float64, "order": "C", "ensure_all_finite": False}
MOST_NAMED = 20


@contextmanager
def fitting(model: Estimator) -> Iterator[dict[str, object]]:
    """The body of a ``fit``. If it fails, the model goes back to the yielded attributes."""
    fallback = dict(vars(model))
    try:
        with serial_blas(), showing(getattr(model, "verbose", False)):
            yield fallback
    except BaseException:
        model.__dict__ = fallback
        raise


def parameters_of(model: Estimator) -> Parameters:
    """Our parameters. ``get_params`` would give only those that a subclass's constructor takes."""
    return {field.name: getattr(model, field.name) for field in fields(model)}


def check_rows(model: Estimator, X: ArrayLike, reset: bool = True) -> Floats:
    """``X`` as floats. With ``reset`` the model takes its columns, and otherwise must have them."""
    return _finite(model, validate_data(model, _with_nan(X), reset=reset, **AS_FLOATS))


def check_labelled(
    model: Estimator, X: ArrayLike, y: ArrayLike | None, reset: bool = True
) -> tuple[Floats, Integers]:
    """The training rows and their class numbers. It sets ``classes_``."""
    refuse_missing("y", y)
    if isinstance(y, pd.DataFrame):
        y = y.squeeze("columns")
    if isinstance(y, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        y = y.to_numpy()  # scikit-learn would make floats of nullable integers and booleans.
    rows, y = validate_data(model, _with_nan(X), y, reset=reset, **AS_FLOATS)
    rows = _finite(model, rows)
    classes, labels = number_classes("y", y)
    if len(classes) < 2:
        raise ValueError(
            f"y holds one class only ({classes.tolist()[0]!r}); at least two are needed."
        )
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"y holds {len(classes):,} classes, and at most {MOST_CLASSES:,} are allowed. "
            "Is it an id or a measurement?"
        )
    model.classes_ = classes
    return rows, labels


def check_new_rows(model: Estimator, X: ArrayLike) -> Floats:
    """Rows that a fitted model is asked about, with a warning if they are unlike its own."""
    check_is_fitted(model)
    X = check_rows(model, X, reset=False)
    strays = model.plan_.scaler.stray_columns(X)
    if len(strays):
        warnings.warn(
            f"The new rows lie far outside the training rows in {name_columns(model, strays)}. "
            "Check the units, and the marks for a missing value. A column that was constant in "
            "training is ignored; any other may spoil the results.",
            stacklevel=3,
        )
    return X


def name_columns(model: Estimator, columns: Integers) -> str:
    """These columns, by name if the model knows any."""
    names = getattr(model, "feature_names_in_", None)
    listed = ", ".join(describe_column(each, names) for each in columns[:MOST_NAMED])
    if len(columns) > MOST_NAMED:
        return f"{listed} and more"
    return listed


def _finite(model: Estimator, X: Floats) -> Floats:
    names = getattr(model, "feature_names_in_", None)
    allow_nan = get_tags(model).input_tags.allow_nan
    return as_finite_matrix("X", X, column_names=names, allow_nan=allow_nan)


def _with_nan(X: ArrayLike) -> ArrayLike:
    """Masked cells and pandas' NA as NaN. scikit-learn reads under a mask, and fails on NA."""
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(float), np.nan)
    if isinstance(X, np.ndarray) and X.dtype == object:
        return np.where(pd.isna(X), np.nan, X)
    if isinstance(X, pd.DataFrame) and not all(map(pd.api.types.is_numeric_dtype, X.dtypes)):
        columns = [_numbers(name, column) for name, column in X.items()]
        return pd.DataFrame(np.transpose(columns), X.index, X.columns)
    return X


def _numbers(name: Hashable, column: pd.Series) -> Floats:
    try:
        return column.astype(object).where(column.notna(), np.nan).to_numpy().astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"X must hold numbers, but column {name!r} does not: {error}. Leave it out, or "
            "encode it as numbers."
        ) from None
