"""``bayesdict evaluate --test``: one split, whose test rows come from a file of their own."""

import argparse
from dataclasses import replace

import numpy as np

from bayesdict.cli.data import read
from bayesdict.cli.options import tell
from bayesdict.cli.splits import Split
from bayesdict.estimators.repeats import equal_rows
from bayesdict.io import Dataset
from bayesdict.io.messages import counted, listed, quoted


def with_test_file(
    training: Dataset, arguments: argparse.Namespace
) -> tuple[Dataset, str, list[Split]]:
    """The rows of both files as one data set, the protocol in words, and the split."""
    both = _join(training, _read_test(training, arguments))
    labels = np.asarray(both.y)
    train, test = np.split(np.arange(len(labels)), [len(training.X)])
    protocol = f"Trained on {counted(len(train), 'row')} of {arguments.data}, "
    protocol += f"tested on {len(test):,} of {arguments.test}"

    # These flatter every classifier. They stay in, since a given test set is a fixed standard.
    shared = {"equal to a training row": equal_rows(both.X), "in a training group": both.groups}
    for how, keys in shared.items():
        if keys is not None and (n_shared := np.isin(keys[test], keys[train]).sum()):
            protocol += f"; {counted(n_shared, 'test row')} {how}"
            tell(f"The scores may be too good, with {counted(n_shared, 'test row')} {how}.")

    new = set(labels[test]) - set(labels[train])
    names = listed(map(quoted, sorted(new, key=str)))
    if new == set(labels[test]):
        raise ValueError(f"No class of {arguments.test} is in {arguments.data}: it has {names}.")
    if new:
        tell(f"{arguments.data} lacks the class {names}. Every classifier gets those rows wrong.")
    return both, protocol, [(train, test)]


def _read_test(training: Dataset, arguments: argparse.Namespace) -> Dataset:
    options = {"path": arguments.test, "like": training, "groups": arguments.groups}
    if training.label_names:
        # Names settle every column, so the test file need not have those that were left out.
        options |= {"label": arguments.label or training.label_names, "exclude": []}
    test = read(arguments, **options)
    if test.y is None:
        raise ValueError(f"{arguments.test}: No column is clearly the label. Name it with --label.")
    return test


def _join(training: Dataset, test: Dataset) -> Dataset:
    """The training rows, and then the test rows that have a label."""
    test_labels = np.asarray(test.y)
    kept = test_labels.astype(str) != ""
    # One file may hold as text the classes or groups that the other holds as integers.
    labels = np.asarray(training.y).tolist()
    spellings = {str(label): label for label in labels}
    labels += [spellings.get(str(label), label) for label in test_labels[kept].tolist()]
    groups = ids = None
    if training.groups is not None and test.groups is not None:
        groups = np.concatenate([training.groups.astype(str), test.groups[kept].astype(str)])
    if test.ids is not None:
        ids = np.concatenate([np.full(len(training.X), ""), test.ids[kept]])
    return replace(
        training,
        X=np.concatenate([training.X, test.X[kept]]),
        y=np.array(labels, dtype=object),
        groups=groups,
        ids=ids,
        row_numbers=np.concatenate([training.row_numbers, test.row_numbers[kept]]),
        others={},
    )
