"""Folds whose held-out rows are really held out: rows that belong together are never parted."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.sparse import coo_array

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.estimators.interpolated import interpolated_rows
from bayesdict.estimators.repeats import join, repeated_rows

N_FOLDS = 5
# More held-out rows than this hardly change the choice, and only cost time.
MOST_HELD_OUT = 2500
# The group of a row that was made from two others. It would give either away, so no fold uses it.
INTERPOLATED = -1


class Fold(NamedTuple):
    """Masks of the rows to train on, and of those to hold out."""

    training: Flags
    held: Flags


def group_rows(
    X: Floats, groups: ArrayLike | None = None, labels: Integers | None = None
) -> Integers:
    """Each row's group, numbered from 0. Repeats of a row share one, as do the given ``groups``.

    A row that was made from two others gets ``INTERPOLATED``. Without ``labels``, many small and
    tight classes would pass for repeats.
    """
    given = np.arange(len(X)) if groups is None else _number_groups(groups, len(X))
    if labels is None:
        labels = np.zeros(len(X), dtype=np.intp)
    real = ~interpolated_rows(X, labels)
    numbers = np.full(len(X), INTERPOLATED)
    numbers[real] = join(pd.factorize(given[real])[0], repeated_rows(X[real], labels[real]))
    return numbers


def _number_groups(groups: ArrayLike, n_rows: int) -> Integers:
    names = np.asarray(groups, dtype=object)
    if names.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"groups must name one group for each of the {n_rows} rows; got shape {names.shape}."
        )
    numbers = pd.factorize(names.ravel())[0]
    if numbers.min() < 0:
        raise ValueError(f"groups has no value in row {numbers.argmin()}, counting from 0.")
    return numbers


def deal_folds(labels: Integers, groups: Integers, n_folds: int, rng: Generator) -> Integers:
    """Each row's fold. Groups stay whole, and each class is spread as evenly as that allows."""
    groups = pd.factorize(groups)[0]
    counts = coo_array((np.ones(len(labels)), (groups, labels))).tocsr()
    sizes = np.bincount(groups)
    class_sizes = np.bincount(labels)
    first_labels = labels[np.unique(groups, return_index=True)[1]]
    # Large groups go first, so that the small ones can even things out.
    order = rng.permutation(len(sizes))
    order = order[np.lexsort((first_labels[order], -sizes[order]))]

    fold = np.empty(len(sizes), dtype=np.intp)
    if sizes.max() == 1:  # The loop below would deal them like cards, but slowly.
        fold[order] = np.arange(len(order)) % n_folds
        return fold[groups]
    dealt = np.zeros((n_folds, len(class_sizes)))
    fold_sizes = np.zeros(n_folds)
    for group in order:
        entries = slice(counts.indptr[group], counts.indptr[group + 1])
        classes = counts.indices[entries]
        members = counts.data[entries]
        # How much of the group's classes each fold has already. A rare class counts for more.
        crowding = np.sum(dealt[:, classes] * members / class_sizes[classes] ** 2, axis=1)
        fold[group] = np.lexsort((fold_sizes, crowding))[0]
        dealt[fold[group], classes] += members
        fold_sizes[fold[group]] += sizes[group]
    return fold[groups]


def inner_folds(labels: Integers, groups: Integers, rng: Generator) -> list[Fold]:
    """The folds of a fit's own trials. Each leaves every class at least one row to train on."""
    real = groups != INTERPOLATED
    n_folds = max(N_FOLDS, math.ceil(real.sum() / MOST_HELD_OUT))
    fold = np.full(len(labels), -1)
    fold[real] = deal_folds(labels[real], groups[real], n_folds, rng)
    n_needed = round(n_folds * MOST_HELD_OUT / real.sum())
    folds = []
    for number in range(np.clip(n_needed, 1, n_folds)):
        held = fold == number
        is_last_of_class = ~np.isin(labels, labels[real & ~held])
        held &= ~np.isin(groups, groups[is_last_of_class])
        if held.any():
            folds.append(Fold(real & ~held, held))
    return folds
