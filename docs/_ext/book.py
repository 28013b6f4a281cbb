"""What the printed book needs beyond LaTeX's builder: its chapters, macros and bibliography."""

import re
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config

PLACE = "   THE NUMBERED CHAPTERS\n"


def _list_chapters(app: Sphinx, name: str, source: list[str]) -> None:
    """Take the site's own list, so that a chapter has one number in both."""
    if name == "book":
        app.env.note_dependency("index.rst")
        index = (app.srcdir / "index.rst").read_text(encoding="utf-8")
        chapters = re.search(r":numbered:.*?\n\n(.*?\n)\n", index, re.DOTALL)[1]
        source[0] = source[0].replace(PLACE, chapters)


def _define_macros(app: Sphinx, config: Config) -> None:
    for name, tex in config.mathjax3_config["tex"]["macros"].items():
        config.latex_elements["preamble"] += f"\\AtBeginDocument{{\\def\\{name}{{{tex}}}}}\n"


def _drop_empty_bibliography(app: Sphinx, doctree: nodes.document, name: Any) -> None:
    """The builder gathers the entries under a heading of its own, and leaves ours bare."""
    for page in list(doctree.findall(addnodes.start_of_file)):
        if page["docname"] == "bibliography":
            page.parent.remove(page)


def setup(app: Sphinx) -> dict[str, bool]:
    """Connect the three."""
    app.connect("source-read", _list_chapters)
    app.connect("config-inited", _define_macros)
    app.connect("doctree-resolved", _drop_empty_bibliography)
    return {"parallel_read_safe": True}
