"""The training and test rows of ``bayesdict evaluate``."""

import numpy as np
from numpy.random import Generator

from bayesdict.cli.options import tell
from bayesdict.core.arrays import Integers
from bayesdict.core.labels import number_classes
from bayesdict.estimators.folds import INTERPOLATED, deal_folds, group_rows
from bayesdict.io import Dataset
from bayesdict.io.messages import counted, listed, quoted

Split = tuple[Integers, Integers]


def split(
    dataset: Dataset, n_splits: int, per_class: int | None, seed: int
) -> tuple[str, list[Split]]:
    """The protocol in words, and each split's training and test rows."""
    classes, y = number_classes("The label", dataset.y)
    groups = group_rows(dataset.X, dataset.groups, y)
    real = groups != INTERPOLATED
    sizes = np.bincount(y[real])
    rarest = classes.tolist()[sizes.argmin()]
    smallest = f"the class {quoted(rarest)} has {counted(sizes.min(), 'row')}"
    _warn_of_repeated_ids(dataset)
    rng = np.random.default_rng(seed)
    n_groups = groups.max() + 1
    if per_class:
        if sizes.min() <= per_class:
            raise ValueError(f"--per-class {per_class} leaves no row to test: {smallest}.")
        splits = [_few_shot(y, groups, per_class, rng) for _ in range(n_splits)]
        size = counted(per_class, "row")
        protocol = f"{n_splits} random splits, training on {size} of each class"
    else:
        if sizes.max() < n_splits:
            raise ValueError(
                f"No class has {n_splits} rows. Lower --folds, or choose another --label."
            )
        if n_groups == 1 and dataset.groups is not None:
            raise ValueError(
                "All rows are in one group, so none can be held out. Drop or change --groups."
            )
        if n_groups == 1:
            raise ValueError("All rows are equal, so none can be held out.")
        if n_groups < n_splits:
            raise ValueError(
                f"There are {n_groups} groups, where repeated rows count as one; "
                "lower --folds to that or less."
            )
        if sizes.min() < n_splits:
            tell(f"Some folds will lack a class: {smallest}.")
        splits = whole_group_splits(y, groups, n_splits, rng)
        protocol = f"{n_splits}-fold cross-validation, stratified"
    if dataset.groups is not None:
        protocol += f", keeping each of {n_groups} groups whole"
    elif n_groups < real.sum():
        protocol += f", keeping repeated rows together ({n_groups:,} are distinct)"
    if not real.all():
        protocol += f", leaving out {counted(np.sum(~real), 'row')} interpolated between others"
    if any(len(set(y[train])) < 2 for train, _ in splits):
        raise ValueError(
            "A split leaves one class to train on: the others have too few distinct rows or groups."
        )
    _warn_of_untrained_classes(classes.tolist(), y, splits)
    return protocol, splits


def whole_group_splits(y: Integers, groups: Integers, n_folds: int, rng: Generator) -> list[Split]:
    """Stratified cross-validation that parts no group, and uses no interpolated row."""
    rows = np.flatnonzero(groups != INTERPOLATED)
    fold = deal_folds(y[rows], groups[rows], n_folds, rng)
    return [(rows[fold != k], rows[fold == k]) for k in np.unique(fold)]


def _few_shot(y: Integers, groups: Integers, per_class: int, rng: Generator) -> Split:
    real = groups != INTERPOLATED
    classes = [np.flatnonzero(real & (y == c)) for c in range(y.max() + 1)]
    train = np.concatenate([rng.permutation(members)[:per_class] for members in classes])
    test = np.flatnonzero(real & ~np.isin(groups, groups[train]))
    if not len(test):
        raise ValueError(f"--per-class {per_class} leaves only repeats of its rows to test.")
    return train, test


def _warn_of_untrained_classes(classes: list[object], y: Integers, splits: list[Split]) -> None:
    absent = {c for train, _ in splits for c in np.setdiff1d(y, y[train])}
    if absent:
        names = listed(quoted(classes[c]) for c in sorted(absent))
        tell(
            f"A split trains without the class {names}, whose rows all lie in one fold. "
            "Every classifier gets those rows wrong."
        )


def _warn_of_repeated_ids(dataset: Dataset) -> None:
    """A subject on both sides of a split flatters every classifier."""
    if dataset.groups is not None:
        return
    names = [name for name in dataset.others if name.casefold() in ("group", "groups")]
    if dataset.ids is not None and len(set(dataset.ids)) < len(dataset.ids):
        names.append(dataset.id_name or "id")
    if names:
        tell(f"Some rows share a value of {quoted(names[0])}. If they are related, give --groups.")
