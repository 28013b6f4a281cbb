"""Putting one function in another's place, for everything that calls it by name.

Python looks a name up at each call, in the namespace of the caller's module. That is
``vars(module)``, or ``function.__globals__``.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import module_from_spec
from types import ModuleType

Namespace = dict[str, Callable]


def private_copy(module: ModuleType) -> ModuleType:
    """The module run afresh, so that a swap in it affects no one else."""
    spec = module.__spec__
    assert spec is not None
    assert spec.loader is not None
    copy = module_from_spec(spec)
    spec.loader.exec_module(copy)
    return copy


def swap(namespace: Namespace, replacements: Mapping[str, Callable]) -> Namespace:
    """Replace functions by name, and return the old ones. A name that is absent is a KeyError."""
    originals = {name: namespace[name] for name in replacements}
    namespace.update(replacements)
    return originals


@contextmanager
def swapped(namespace: Namespace, replacements: Mapping[str, Callable]) -> Iterator[None]:
    """A :func:`swap` that is undone at the end of the block."""
    originals = swap(namespace, replacements)
    try:
        yield
    finally:
        swap(namespace, originals)
