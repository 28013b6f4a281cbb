"""Running a plain sweep with someone's own conditionals, without touching the package."""

from collections.abc import Callable, Mapping
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

from bayesdict.core.checks import check_choice


def reference_with(reference: Any, replacements: Mapping[str, Callable]) -> ModuleType:
    """A private copy of a reference module, in which these functions replace their namesakes."""
    copy = module_from_spec(reference.__spec__)
    reference.__spec__.loader.exec_module(copy)
    names = [
        name
        for name, value in vars(copy).items()
        if getattr(value, "__module__", None) == copy.__name__ and not name.startswith("_")
    ]
    if not isinstance(replacements, Mapping) or not all(map(callable, replacements.values())):
        raise ValueError("conditionals must be a dict from names to functions.")
    for name, function in replacements.items():
        check_choice("Each name in conditionals", name, names)
        setattr(copy, name, function)
    return copy
