"""Slides, which quote the book's equations and pictures, so that nothing is written twice.

``.. slide:: MINUTES TITLE`` holds one slide. In it, ``.. equation:: LABEL`` quotes an equation with
its number, and ``.. picture:: PAGE WORDS`` the figure of that page whose alternative text begins
with those words. A lecture whose minutes do not add up is a warning.
"""

from collections.abc import Iterator
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

FOLDER = "course/slides/"
LECTURE_MINUTES = 90
warn = logging.getLogger(__name__).warning


class quotation(nodes.General, nodes.Element):
    """Stands for an equation or a picture until every page has been read."""


class Slide(SphinxDirective):
    """Its footer says in which minutes of the lecture it is due."""

    required_arguments = 2
    final_argument_whitespace = has_content = True

    def run(self) -> list[nodes.Node]:
        began = self.env.current_document.get("minutes", 0)
        ended = self.env.current_document["minutes"] = began + int(self.arguments[0])
        title = nodes.rubric("", "", *self.parse_inline(self.arguments[1])[0])
        footer = nodes.paragraph(text=f"minutes {began} to {ended}", classes=["minutes"])
        body = self.parse_content_to_nodes()
        return [nodes.container("", title, *body, footer, classes=["slide"])]


class Equation(SphinxDirective):
    """A link to the equation's page stands below it."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        label = self.arguments[0]
        link = nodes.paragraph("", "", *self.parse_inline(f":eq:`{label}`")[0], classes=["number"])
        return [nodes.container("", quotation(label=label), link, classes=["equation"])]


class Picture(SphinxDirective):
    """A still picture comes without its caption, and a player whole."""

    required_arguments = 2
    final_argument_whitespace = True

    def run(self) -> list[nodes.Node]:
        return [quotation(page=self.arguments[0], words=self.arguments[1])]


class Quote(SphinxPostTransform):
    """Put a copy of what is quoted in the place of each quotation."""

    default_priority = 5  # Before references and ``only`` are resolved.

    def run(self, **options: Any) -> None:
        for node in list(self.document.findall(quotation)):
            found = self._equations(node["label"]) if "label" in node else self._pictures(node)
            if (copy := next(found, None)) is None:
                warn(f"the book has nothing like {node.attributes}", location=node.parent)
            node.replace_self(copy or [])

    def _equations(self, label: str) -> Iterator[nodes.Element]:
        page, _ = self.env.domains.math_domain.equations.get(label, (self.env.docname, 0))
        for block in self.env.get_doctree(page).findall(nodes.math_block):
            if block["label"] == label:
                copy = block.deepcopy()
                copy.attributes |= {"ids": [], "label": None, "number": None}
                yield copy

    def _pictures(self, node: quotation) -> Iterator[nodes.Element]:
        for each in self.env.get_doctree(node["page"]).findall(nodes.Element):
            if each.get("alt", "").startswith(node["words"]):
                yield each.deepcopy()


def _check_minutes(app: Sphinx, doctree: addnodes.document) -> None:
    minutes = app.env.current_document.get("minutes", 0)
    if app.env.docname.startswith(FOLDER) and minutes != LECTURE_MINUTES:
        warn(f"{app.env.docname} takes {minutes} minutes, and not {LECTURE_MINUTES}")


def _choose_template(app: Sphinx, page: str, *rest: Any) -> str | None:
    return "slides.html" if page.startswith(FOLDER) else None


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the directives, and give the lectures' pages their own template."""
    app.add_directive("slide", Slide)
    app.add_directive("equation", Equation)
    app.add_directive("picture", Picture)
    app.add_post_transform(Quote)
    app.connect("doctree-read", _check_minutes)
    app.connect("html-page-context", _choose_template)
    return {"parallel_read_safe": True}
