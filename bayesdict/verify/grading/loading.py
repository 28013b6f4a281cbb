"""Running a submission's files. This changes the process, so it is done only in their own."""

import os
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from bayesdict.verify.grading.finding import NAMES, Submission
from bayesdict.verify.grading.isolation import Lost
from bayesdict.verify.grading.notebooks import CELL, run_notebook, run_script
from bayesdict.verify.grading.sources import is_notebook, needs_ipython
from bayesdict.verify.result import Result, describe_error

MODULE = "submission"


def load(submission: Submission, scratch: Path) -> tuple[dict[str, Any], list[Result]]:
    """What its files define, and what went wrong in them."""
    sys.dont_write_bytecode = True
    is_folder = os.path.isdir(submission.path)
    scope: dict[str, Any] = {}
    mishaps = []
    if not submission.files:
        mishaps.append(Result(submission.name, "fail", "it holds no .py or .ipynb file"))
    for path in [each.absolute() for each in submission.files]:
        module = _module_for(path)
        if is_folder or is_notebook(path):
            os.chdir(path.parent)
        try:
            if needs_ipython(path):
                failures = run_notebook(path, vars(module), scratch)
            else:
                failures = run_script(path, vars(module))
            for cell, error in failures:
                summary = f"passed over: {describe_their_error(error, str(path))}"
                mishaps.append(Result(f"{path.name}, {cell}".rstrip(", "), "skipped", summary))
        except BaseException as error:
            summary = f"it does not load: {describe_their_error(error, str(path))}"
            mishaps.append(Result(path.name, "fail", summary))
        else:
            scope |= {
                name: value
                for name, value in vars(module).items()
                # One file may import our version of a function that another has written.
                if not (name in NAMES and name in scope and _comes_from_us(value))
            }
    return scope, mishaps


def _comes_from_us(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).startswith("bayesdict.")


def _module_for(path: Path) -> ModuleType:
    """An empty module for this file, which finds the helpers that lie beside it."""
    if earlier := sys.modules.get(MODULE):
        folder = Path(earlier.__file__ or "").parent
        for name, module in list(sys.modules.items()) if folder != path.parent else ():
            if getattr(module, "__file__", None) == str(folder / f"{name}.py"):
                del sys.modules[name]
    sys.path.insert(0, str(path.parent))
    sys.argv = [str(path)]
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = str(path)
    return module


def describe_their_error(error: BaseException, filename: str = "") -> str:
    """An exception of theirs, with the last place in that file or in a cell that it came by."""
    if isinstance(error, Lost):
        return str(error)

    def locate(frame: traceback.FrameSummary) -> str:
        if frame.filename.startswith(CELL):
            return f" at line {frame.lineno} of {frame.filename.strip('<>')}"
        if frame.filename == filename:
            return f" at line {frame.lineno}"
        return ""

    description = describe_error(error, locate)
    if isinstance(error, EOFError):
        description += "; nobody can answer input() during grading"
    return description
