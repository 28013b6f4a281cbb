"""Which build is installed: the compiled one, or the plain one that needs no C compiler."""

import warnings
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from bayesdict.core.checks import check_choice

_imported = cache(import_module)


@cache
def is_compiled() -> bool:
    """Whether the Cython modules were built. setup.py installs all of them or none."""
    return find_spec("bayesdict.core._cython_support") is not None


def steps_of(module: str, backend: str) -> ModuleType:
    """A model's compiled module, such as ``"jbdc.sweep"``, or else its ``reference`` twin."""
    if runs_compiled(backend):
        return _imported(f"bayesdict.{module}")
    model = module.partition(".")[0]
    return _imported(f"bayesdict.{model}.reference")


def runs_compiled(backend: str) -> bool:
    """Whether to run Cython."""
    check_backend(backend)
    return backend == "cython" and is_compiled()


def check_backend(backend: str) -> None:
    """Refuse an unknown backend, and say once if the compiled one is not there."""
    check_choice("backend", backend, ("cython", "reference"))
    if backend == "cython" and not is_compiled():
        _warn_once()


@cache
def _warn_once() -> None:
    warnings.warn(
        "bayesdict was installed without a C compiler, so it runs its plain Python twins. They "
        "give the same results, but are very slow. For the compiled build, install a C "
        "compiler and then, in a clone, run: pip install --force-reinstall --no-deps .",
        stacklevel=4,
    )
