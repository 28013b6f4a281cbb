"""Making a right function wrong, in a private copy of its module.

A mistake is a function ``wrong(right, *arguments)``. Most are made by :func:`takes` or
:func:`gives` from formulas, whose parameters name the right function's arguments that they need.
"""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from types import ModuleType
from typing import Any

from bayesdict.core.swapping import swap, swapped


def plant(module: ModuleType, name: str, wrong: Callable) -> None:
    """Put the mistake in one of the module's functions, which keeps its signature."""
    right = getattr(module, name)
    signature = inspect.signature(right)

    @wraps(right)
    def planted(*arguments: Any, **named: Any) -> Any:
        call = signature.bind(*arguments, **named)
        call.apply_defaults()
        return wrong(right, *call.args)

    swap(vars(module), {name: planted})


def takes(**formulas: Callable) -> Callable:
    """The mistake of using other values for these arguments: ``takes(r=lambda r: 0 * r)``."""

    def wrong(right: Callable, *arguments: Any) -> Any:
        known = dict(zip(_parameters(right), arguments, strict=True))
        return right(**known | {name: _apply(each, known) for name, each in formulas.items()})

    return wrong


def gives(whole: Callable | None = None, **formulas: Callable) -> Callable:
    """The mistake of returning something else, as a ``whole`` or in these fields of a distribution.

    The formulas may also name the right ``result`` and its fields: ``gives(a=lambda a: a - 1)``.
    """

    def wrong(right: Callable, *arguments: Any) -> Any:
        result = right(*arguments)
        known = dict(zip(_parameters(right), arguments, strict=True), result=result)
        if whole:
            return _apply(whole, known)
        known |= result._asdict()
        return result._replace(**{name: _apply(each, known) for name, each in formulas.items()})

    return wrong


def calls(name: str, mistake: Callable) -> Callable:
    """The mistake of calling a wrong version of a function, which stays right for other callers."""

    def wrong(right: Callable, *arguments: Any) -> Any:
        namespace = right.__globals__
        with swapped(namespace, {name: partial(mistake, namespace[name])}):
            return right(*arguments)

    return wrong


def _parameters(function: Callable) -> tuple[str, ...]:
    return function.__code__.co_varnames[: function.__code__.co_argcount]


def _apply(formula: Callable, known: dict[str, Any]) -> Any:
    return formula(*(known[name] for name in _parameters(formula)))
