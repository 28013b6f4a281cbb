"""Completes each entry of the API reference with its parameters, equations, twin and source.

Parameters that a docstring does not list come from api/parameters.toml, so that twins share one
description and the plain code stays short. A public name that no page lists, or a parameter that
nothing describes, is a warning, and so fails the build.
"""

import inspect
import pkgutil
import re
import textwrap
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, get_args, get_type_hints

from docutils import nodes
from implementation import WITH_SOURCE, source_url
from sources import CITATION, MATHEMATICAL, ROOT, place_of
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.pycode import ModuleAnalyzer
from sphinx.util import logging

import bayesdict

GLOSSARY = ROOT / "docs" / "api" / "parameters.toml"
EQUATION = re.compile(r"^( *)\.\. math::\n +:label: (\S+)\n\n((?:\1 +.*\n)+)", re.MULTILINE)
PARAMETERS = re.compile(r"^Parameters\n-+\n((?:.+\n?)+)", re.MULTILINE)
COMPILED = "conditionals", "sweep", "updates", "descent"
INTERNAL = {"Sweep", "Sweeper", "Views", "draw_codes"}

warn = logging.getLogger(__name__).warning


def public_names(module: ModuleType) -> list[str]:
    """Its ``__all__``, or without one the functions and classes that it defines."""
    if hasattr(module, "__all__"):
        return sorted(module.__all__)
    return sorted(
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__
        and not name.startswith("_")
        and name not in INTERNAL
    )


@cache
def _glossary() -> dict[str, dict[str, str]]:
    tables = tomllib.loads(GLOSSARY.read_text(encoding="utf-8"))
    glossary: dict[str, dict[str, str]] = {}
    for scopes, meanings in tables.items():
        for scope in scopes.split():
            glossary.setdefault(scope, {}).update(meanings)
    return glossary


def _meaning(owner: Any, name: str) -> str:
    """From the narrowest scope that has it: the function, its class, its package, or all."""
    scope = [owner.__module__.split(".")[1], *owner.__qualname__.split(".")]
    for length in range(len(scope), -1, -1):
        if meaning := _glossary().get(".".join(scope[:length]) or "all", {}).get(name):
            return meaning
    warn(f"neither the docstring of {'.'.join(scope)} nor {GLOSSARY.name} describes {name}")
    return ""


def _commented_fields(cls: type) -> set[str]:
    """Those with a ``#:`` comment, which have entries of their own."""
    return {
        field
        for base in cls.__mro__
        if base.__module__.startswith("bayesdict")
        for owner, field in ModuleAnalyzer.for_module(base.__module__).find_attr_docs()
        if owner == base.__qualname__
    }


def _parameters(function: Any, docstring: str) -> list[str]:
    """The lines of a Parameters section, unless the docstring has its own."""
    names = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]
    if section := PARAMETERS.search(docstring):
        listed = re.findall(r"\w+", " ".join(re.findall(r"^\w[^:\n]*", section[1], re.MULTILINE)))
        for name in set(names) - set(listed):
            warn(f"the Parameters of {function.__qualname__} lack {name}")
        return []
    if inspect.isclass(function):
        fields = _commented_fields(function) | set(getattr(function, "_fields", ()))
        names = [name for name in names if name not in fields]
    lines = [line for name in names for line in (name, f"    {_meaning(function, name)}")]
    return ["", "Parameters", "----------", *lines, ""] if lines else []


@cache
def _equations() -> dict[str, tuple[Path, str]]:
    pages = (path for path in ROOT.glob("docs/**/*.rst") if "tutorials" not in path.parts)
    return {
        label: (path, textwrap.indent(textwrap.dedent(body), "   "))
        for path in pages
        for _, label, body in EQUATION.findall(path.read_text(encoding="utf-8"))
    }


def _twin(function: Any) -> list[str]:
    package, _, module = function.__module__.rpartition(".")
    if module not in (*COMPILED, "reference"):
        return []
    kind, others = ("compiled", COMPILED) if module == "reference" else ("plain", ["reference"])
    files = {each.name for each in pkgutil.iter_modules(import_module(package).__path__)}
    for other in (import_module(f"{package}.{name}") for name in others if name in files):
        if function.__name__ in public_names(other):
            return ["", f"Its {kind} twin is :func:`{other.__name__}.{function.__name__}`.", ""]
    return []


def _distribution(function: Any) -> list[str]:
    """The lines that name the distribution, if the function returns one."""
    returned = get_type_hints(function).get("return")
    kinds = [kind for kind in get_args(returned) or [returned] if hasattr(kind, "draw")]
    homes = [kind.__module__.removesuffix(".distributions") for kind in kinds]
    links = (f":class:`~{home}.{kind.__name__}`" for home, kind in zip(homes, kinds, strict=True))
    return ["", f":returns: {' or '.join(links)}", ""] if kinds else []


def _complete(app: Sphinx, what: str, name: str, obj: Any, options: Any, lines: list[str]) -> None:
    path, _, own_name = name.rpartition(".")
    if what in ("function", "class") and own_name not in public_names(import_module(path)):
        return  # Autodoc also reads what a module only imports.
    app.env.note_dependency(GLOSSARY)
    docstring, added = "\n".join(lines), []
    if docstring.startswith("Alias for field number"):
        lines[:] = [_meaning(pkgutil.resolve_name(path), own_name), ""]
    is_mathematical = what == "function" and place_of(obj).path.name in MATHEMATICAL
    if is_mathematical:
        for label in CITATION.findall(docstring):
            page, body = _equations()[label]
            app.env.note_dependency(page)
            added += ["", ".. math::", "", *body.splitlines(), ""]
    if what == "function":
        added += _twin(obj)
    if what in ("function", "method", "class"):
        added += _parameters(obj, docstring)
    if is_mathematical:
        added += _distribution(obj)
    # Before any example, which reads best last.
    examples = (i for i, line in enumerate(lines) if line.startswith((">>>", "Examples")))
    end = next(examples, len(lines))
    lines[end:end] = added


def _skip(app: Sphinx, what: str, name: str, *_: Any) -> bool | None:
    return name in INTERNAL or None


def _link_to_source(app: Sphinx, domain: str, kind: str, content: addnodes.desc_content) -> None:
    signature = content.parent[0]
    if domain == "py" and kind in WITH_SOURCE:
        name = ".".join(filter(None, [signature["module"], signature["fullname"]]))
        url = source_url(place_of(pkgutil.resolve_name(name)), app.env.docname)
        text = nodes.inline(text="[source]", classes=["viewcode-link"])
        signature += nodes.reference("", "", text, refuri=url)


def _public(module: ModuleType) -> Iterator[tuple[str, Any]]:
    for name in public_names(module):
        value = getattr(module, name)
        yield from _public(value) if inspect.ismodule(value) else [(module.__name__, value)]


def _report_missing(app: Sphinx, env: BuildEnvironment) -> None:
    """What is public is in the ``__all__`` of a top-level module, or in a module named there."""
    listed = {id(pkgutil.resolve_name(name)) for name in _entries(env)}
    children = (each.name for each in pkgutil.iter_modules(bayesdict.__path__, "bayesdict."))
    modules = [bayesdict, *(import_module(name) for name in children if "._" not in name)]
    for module in modules:
        for home, value in _public(module) if hasattr(module, "__all__") else ():
            if id(value) not in listed:
                warn(f"{home}.{value.__name__} is public, but the API reference lacks it")


def _entries(env: BuildEnvironment) -> list[str]:
    objects = env.domains.python_domain.objects
    return [name for name, entry in objects.items() if entry.objtype in ("function", "class")]


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the additions and the check."""
    app.setup_extension("implementation")
    app.connect("autodoc-process-docstring", _complete, priority=400)  # Before napoleon.
    app.connect("autodoc-skip-member", _skip)
    app.connect("object-description-transform", _link_to_source)
    app.connect("env-check-consistency", _report_missing)
    return {"parallel_read_safe": True}
