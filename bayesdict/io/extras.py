"""The packages of the ``formats`` extra, which only some files need."""

from importlib import import_module
from types import ModuleType


def import_for(kind_of_file: str, package: str) -> ModuleType:
    """The package, or an ImportError that says how to install it."""
    try:
        return import_module(package)
    except ModuleNotFoundError as error:
        # The path, never the name: no package index has this project.
        raise ImportError(
            f"{kind_of_file} needs {package}, which is optional. "
            'In your copy of the project, run: pip install ".[formats]"'
        ) from error
