"""Finding the functions that cite an equation, and the tests that check them."""

import ast
import inspect
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bayesdict.verify.catalogue import MODELS

ROOT = Path(__file__).parents[2]
CITATION = re.compile(r":eq:`([\w-]+)`")
# A top-level Cython function and its docstring, up to the next line that starts a statement.
CYTHON_FUNCTION = re.compile(
    r"^(?:def|cdef inline [^(\n]+?) (?P<name>\w+)\((?:(?!\n\S).|\n\))*?:\n"
    r"(?: +\"\"\"(?P<doc>.*?)\"\"\")?.*?(?=^[^\s)]|\Z)",
    re.MULTILINE | re.DOTALL,
)
# Every public function in these files is mathematics, and must cite an equation.
MATHEMATICAL = "reference.py", "conditionals.pyx", "updates.pyx"


class Function(NamedTuple):
    """One function's place and text."""

    path: Path  #: From the project's root.
    name: str
    line: int
    source: str
    labels: list[str]  #: The equations that its docstring cites.

    @property
    def module(self) -> str:
        """The dotted name of its file."""
        return ".".join(self.path.with_suffix("").parts)


def functions_in(path: Path) -> Iterator[Function]:
    """The functions of a Python or Cython file."""
    text, place = path.read_text(encoding="utf-8"), path.relative_to(ROOT)
    if path.suffix != ".py":
        for match in CYTHON_FUNCTION.finditer(text):
            line, labels = (
                text.count("\n", 0, match.start()) + 1,
                CITATION.findall(match["doc"] or ""),
            )
            yield Function(place, match["name"], line, match[0].rstrip(), labels)
        return
    body = ast.parse(text).body
    # An estimator's methods cite equations for the user's sake, and hold no mathematics.
    classes = [node for node in body if isinstance(node, ast.ClassDef)]
    records = [node for node in classes if set(map(ast.unparse, node.bases)) <= {"NamedTuple"}]
    for node in body + [method for record in records for method in record.body]:
        if isinstance(node, ast.FunctionDef):
            first = min(each.lineno for each in [node, *node.decorator_list])
            source = textwrap.dedent("\n".join(text.splitlines()[first - 1 : node.end_lineno]))
            yield Function(
                place, node.name, first, source, CITATION.findall(ast.get_docstring(node) or "")
            )


@cache
def package_functions() -> list[Function]:
    """The Python functions first, then the compiled ones; and formulas before their kernel."""
    paths = (
        path
        for kind in ("py", "pxd", "pyx")
        for path in sorted(ROOT.glob(f"bayesdict/**/*.{kind}"), key=lambda p: (len(p.parts), p))
    )
    return [function for path in paths for function in functions_in(path)]


@cache
def functions_by_equation() -> dict[str, list[Function]]:
    """The functions under each equation that they cite."""
    found = defaultdict(list)
    for function in package_functions():
        for label in dict.fromkeys(function.labels):
            found[label].append(function)
    return dict(found)


def place_of(value: Any) -> Function:
    """Where a function, method, property or class is written, in Python or in Cython."""
    value = inspect.unwrap(getattr(value, "fget", value))
    for each in package_functions():
        if each.path.suffix == ".pyx" and (each.module, each.name) == _home(value):
            return each
    lines, first = inspect.getsourcelines(value)
    path = Path(inspect.getfile(value)).relative_to(ROOT)
    return Function(path, value.__name__, first, "".join(lines), [])


def _home(value: Any) -> tuple[str, str]:
    return value.__module__, value.__qualname__


def uncited() -> list[Function]:
    """The mathematical functions that cite no equation."""
    return [
        function
        for function in package_functions()
        if function.path.name in MATHEMATICAL and function.name[0] != "_" and not function.labels
    ]


@cache
def _tests() -> list[Function]:
    paths = sorted(ROOT.glob("tests/**/test_*.py"))
    return [each for path in paths for each in functions_in(path) if each.name.startswith("test_")]


def tests_of(label: str) -> list[Function]:
    """The tests that cite the equation, and the one that runs on every twin of its model."""
    loops = {
        f'"name", MODELS["{key}"].identities'
        for key, model in MODELS.items()
        for function in functions_by_equation().get(label, [])
        if function.name in model.identities and function.module == model.reference.__name__
    }
    return [t for t in _tests() if label in t.labels or any(loop in t.source for loop in loops)]
