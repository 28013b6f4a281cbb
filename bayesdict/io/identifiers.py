"""Telling the columns that identify a sample from those that measure it."""

import numpy as np

from bayesdict.io.names import DATE_NAME, ID_NAME, SERIAL_NAME, label_tier, words
from bayesdict.io.table import Column, Table


def find_identifiers(table: Table) -> dict[Column, str]:
    """The columns that are not features, each with what it is: "id" or "date"."""
    if table.is_sparse:
        return {}
    found = {}
    for column in table.all_columns:
        if column.name and DATE_NAME.fullmatch(words(column.name)):
            found[column] = "date"
        elif _is_named_as_id(column) or _has_values_of_id(column, table):
            found[column] = "id"
    return found


def may_be_id(column: Column, table: Table) -> bool:
    """Whether a first column is like shuffled ids, though it could as well be prices."""
    if table.is_sparse or table.n_rows < 20 or column is not table.columns[0]:
        return False
    has_own_integers = (each.is_whole and each.is_unique for each in table.columns)
    return next(has_own_integers) and not next(has_own_integers, False)


def _is_named_as_id(column: Column) -> bool:
    if not column.name:
        return False
    name = words(column.name)
    if ID_NAME.fullmatch(name) or (SERIAL_NAME.fullmatch(name) and column.is_unique):
        # With fractions, ID is an inner diameter and NO is nitric oxide.
        return column.is_whole or not column.is_numeric or column.values.min() >= 2**53
    return False


def _has_values_of_id(column: Column, table: Table) -> bool:
    n_rows = table.n_rows
    is_first = column is table.columns[0]
    if column.numbers is None:
        return is_first and column.is_unique and label_tier(column.name) is None
    if len(table.columns) == 1 or not column.numbers[0].is_integer() or not column.is_whole:
        return False
    if is_first and table.is_named and not column.name:
        return True  # the index of a data frame
    if _counts_rows(column):
        # A few small integers can fall in a run by chance.
        return n_rows >= 10 or (is_first and n_rows >= 4 and _rises(column))
    if n_rows >= 20 and ((is_first and _rises(column)) or (column.is_unique and column.is_padded)):
        return True
    # With no name to go by, a first column is suspect if it is unlike the second.
    if is_first and not column.name and n_rows >= 10:
        return _is_like_serial_numbers(column) and not _is_like_serial_numbers(table.columns[1])
    return False


def _counts_rows(column: Column) -> bool:
    """Whether it holds consecutive integers, in any order."""
    return np.ptp(column.values) == len(column.values) - 1 and column.is_unique


def _rises(column: Column) -> bool:
    return bool(np.all(np.diff(column.values) > 0))


def _is_like_serial_numbers(column: Column) -> bool:
    if not column.is_whole:
        return False
    are_long = column.values.min() >= 1000 and np.median(column.values) >= 100_000
    return _rises(column) or (are_long and column.n_distinct >= 0.9 * len(column.values))
