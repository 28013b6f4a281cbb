"""Ties equations to code. A gap in either direction is a warning, and so fails the build.

``.. implementation:: LABEL`` shows the functions that cite an equation, and links to their tests.
``.. equation-index::`` lists them all. Each file that is linked to gets a page of its own.
"""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name

from docutils import nodes
from sources import ROOT, Function, functions_by_equation, place_of, tests_of, uncited
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.osutil import relative_uri

# The entries of the API reference that link to their source.
WITH_SOURCE = "function", "method", "class", "property"


def _page_of(path: Path) -> str:
    return f"source/{path.as_posix().replace('.', '-')}"


def _language(path: Path) -> str:
    return "python" if path.suffix == ".py" else "cython"


def source_url(function: Function, page: str) -> str:
    """The link from a page to a function's first line."""
    return f"{relative_uri(page, _page_of(function.path))}.html#line-{function.line}"


def _claim(test: Function) -> str:
    return test.name.removeprefix("test_").replace("_", " ")


class Implementation(SphinxDirective):
    """``.. implementation:: LABEL``"""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        label, page = self.arguments[0], self.env.docname
        functions = functions_by_equation().get(label)
        if not functions:
            raise self.error(f"no function cites the equation {label}")
        if not tests_of(label):
            raise self.error(f"no test cites the equation {label}")
        names = ", ".join(dict.fromkeys(f"<code>{function.name}</code>" for function in functions))
        heading = f"Equation <b>{label}</b> in code: {names}"
        opening = f'<details class="implementation"><summary>{heading}</summary>'
        body: list[nodes.Node] = []
        has_body = any(function.path.suffix == ".pxd" for function in functions)
        for function in functions:
            link = nodes.reference(text=function.path.as_posix(), refuri=source_url(function, page))
            if has_body and function.path.suffix == ".pyx":
                body.append(nodes.paragraph("", "With its arguments checked: ", link))
            else:
                source, language = function.source, _language(function.path)
                body += (
                    nodes.paragraph("", "", link),
                    nodes.literal_block(source, source, language=language, force=True),
                )
        for test in tests_of(label):
            link = nodes.reference(text=_claim(test), refuri=source_url(test, page))
            body.append(nodes.paragraph("", "Test: ", link))
        parts = (
            nodes.raw("", opening, format="html"),
            *body,
            nodes.raw("", "</details>", format="html"),
        )
        return [nodes.container("", addnodes.only("", *parts, expr="html"), implements=label)]


class EquationIndex(SphinxDirective):
    """``.. equation-index::``"""

    def run(self) -> list[nodes.Node]:
        page, lines = self.env.docname, []
        for chapter, labels in _chapters():
            lines += [
                f".. rubric:: :doc:`/{chapter}`",
                "",
                ".. list-table::",
                "   :class: equations",
            ]
            lines += ["   :header-rows: 1", "", "   * - Equation", "     - Code", "     - Tests"]
            for label in labels:
                code = (
                    f"`{each.name} <{source_url(each, page)}>`__ ({each.path.suffix})"
                    for each in functions_by_equation()[label]
                )
                tests = (
                    f"`{_claim(each)} <{source_url(each, page)}>`__" for each in tests_of(label)
                )
                lines += [f"   * - :eq:`{label}` {label}", f"     - {', '.join(code)}"]
                lines += [f"     - {'; '.join(tests)}"]
            lines.append("")
        return self.parse_text_to_nodes("\n".join(lines))


def _chapters() -> Iterator[tuple[str, list[str]]]:
    """Each page with its implemented equations, in the order of the table of contents."""
    docs = ROOT / "docs"
    for line in (docs / "index.rst").read_text(encoding="utf-8").splitlines():
        if re.fullmatch(r" +[\w/-]+", line) and (path := docs / f"{line.strip()}.rst").exists():
            labels = re.findall(r":label: (\S+)", path.read_text(encoding="utf-8"))
            if labels := [label for label in labels if label in functions_by_equation()]:
                yield line.strip(), labels


def _report_gaps(app: Sphinx, env: BuildEnvironment) -> None:
    warn = logging.getLogger(__name__).warning
    shown = {
        node.get("implements")
        for page in env.found_docs
        for node in env.get_doctree(page).findall(nodes.container)
    }
    for label, (function, *_) in functions_by_equation().items():
        if label not in env.domains.math_domain.equations:
            warn(f"{function.path}: {function.name} cites {label}, which is no equation")
        elif label not in shown:
            warn(f"the equation {label} does not link back to {function.name}")
    for function in uncited():
        warn(f"{function.path}: {function.name} cites no equation")


def _source_pages(app: Sphinx) -> Iterator[tuple[str, dict[str, str], str]]:
    cited = functions_by_equation()
    linked = [each for label in cited for each in cited[label] + tests_of(label)]
    for name, entry in app.env.domains.python_domain.objects.items():
        if entry.objtype in WITH_SOURCE:
            linked.append(place_of(resolve_name(name)))
    for path in sorted({each.path for each in linked}):
        text, title = (ROOT / path).read_text(encoding="utf-8"), html.escape(path.as_posix())
        code = app.builder.highlighter.highlight_block(
            text, _language(path), force=True, lineanchors="line"
        )
        for label in cited.keys() & app.env.domains.math_domain.equations.keys():
            page = app.env.domains.math_domain.equations[label][0]
            url = f"{relative_uri(_page_of(path), page)}.html#equation-{label}"
            code = code.replace(f":eq:`{label}`", f'<a href="{url}">:eq:`{label}`</a>')
        yield _page_of(path), {"title": title, "body": f"<h1>{title}</h1>{code}"}, "page.html"


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the directives and the checks."""
    app.add_directive("implementation", Implementation)
    app.add_directive("equation-index", EquationIndex)
    app.connect("env-check-consistency", _report_gaps)
    app.connect("html-collect-pages", _source_pages)
    return {"parallel_read_safe": True}
