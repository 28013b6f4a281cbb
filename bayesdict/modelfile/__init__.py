"""Saving and loading fitted models, with no pickle. :doc:`/saving` describes the format.

From the disk upwards: ``archive`` is the zip file; ``values`` turns its JSON and arrays into a
tree; ``format_1`` and ``format_2`` bring an old tree up to date; ``schema`` checks a tree, and
builds the objects. Each estimator names its own schema, so nothing here imports one.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from bayesdict import registry
from bayesdict.modelfile import format_1, format_2
from bayesdict.modelfile.archive import Refused, read_archive, write_archive
from bayesdict.modelfile.values import Node

FORMAT = 4
# Each brings a tree of its format to the next. Format 4 only packs the same tree more tightly.
MIGRATIONS = {1: format_1.upgrade, 2: format_2.upgrade, 3: lambda tree: tree}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A tree has no cycles, and searching it for them as it grows takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def save(model: Any, path: str | PathLike, *, resumable: bool = True) -> None:
    """Write one of our estimators to a file, which :doc:`/saving` describes.

    The file appears whole or not at all. It holds a sampler's chains and training rows, so that a
    warm start can go on from it. With ``resumable=False`` it leaves them out: it is much smaller,
    and predicts the same. A JBDC model's atoms and codes still reproduce the rows closely.
    """
    name = type(model).__name__
    if name not in registry.ESTIMATORS or type(model) is not registry.estimator_class(name):
        raise ValueError(
            f"save takes one of bayesdict's own estimators; got {name}. Use pickle for a pipeline "
            "or a subclass."
        )
    tree = model._schema.dump(model, resumable)
    try:
        model._schema.build(type(model), tree)
    except ValueError as error:
        raise ValueError(f"This {name} has been altered, and would not load: {error}.") from None
    write_archive(Path(path), FORMAT, tree)


@_collector_paused()
def load(path: str | PathLike) -> Any:
    """Read an estimator that :func:`save` wrote, in this release or an earlier one.

    Loading runs no code from the file. A damaged, foreign or newer file raises ValueError.
    """
    with Path(path).open("rb") as file:
        try:
            written_in, tree = read_archive(file, path, FORMAT)
            if not isinstance(tree, Node):
                raise ValueError("it holds no estimator")
            if tree.type not in registry.ESTIMATORS:
                raise ValueError(
                    f"it holds an unknown type, {tree.type!r}; a newer bayesdict may know it"
                )
            for number in range(written_in, FORMAT):
                tree = MIGRATIONS[number](tree)
            kind = registry.estimator_class(tree.type)
            return kind._schema.build(kind, tree)
        except (Refused, MemoryError, ImportError):
            raise
        except Exception as error:  # A damaged zip, array or record can raise almost any kind.
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is cut short or damaged: {cause}.") from None
