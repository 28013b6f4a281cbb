"""Writes each tutorial's page as a notebook that stands alone.

The site has no address to link to, so an equation that a cell cites is set out below it, and each
cited work is listed at the end. Markup that has no translation here is a warning.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import indent

import nbformat
from docutils import nodes
from gallery import FOLDER, write_if_changed
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from sphinx.application import Sphinx
from sphinx.builders import Builder
from sphinx.environment import BuildEnvironment
from sphinx.util import logging

from bayesdict.verify.template import INSTALL_CELL, KERNEL

WRAPPERS = {"emphasis": "*", "strong": "**"}
PLAIN = "paragraph", "inline", "term", "title"
GROUPS = "list_item", "entry", "definition", "definition_list", "definition_list_item", "container"


class _Writer:
    """The cells of one page."""

    def __init__(self, env: BuildEnvironment) -> None:
        self.env = env
        self.shown: set[str] = set()
        self.equations: list[str] = []  # Those that the text so far cites, and has yet to show.
        self.works: dict[str, str] = {}

    def cells(self, page: nodes.document) -> Iterator[nbformat.NotebookNode]:
        yield new_code_cell(INSTALL_CELL)
        text: list[str] = []
        for block in [*_blocks(page), None]:
            if block is not None and "cell" not in block["classes"]:
                text.append(self.markdown(block))
                continue
            if any(text):
                yield new_markdown_cell("\n\n".join(filter(None, text + self.equations)))
            text, self.equations = [], []
            if block is not None:
                yield new_code_cell(block.astext())
        if self.works:
            works = (f"- \\[{key}\\] {entry}" for key, entry in self.works.items())
            yield new_markdown_cell("\n".join(["## References\n", *works]))

    def markdown(self, node: nodes.Node) -> str:
        if isinstance(node, nodes.Text):
            return re.sub(r"[\\`*_$<]", r"\\\g<0>", node.astext()).replace("\n", " ")
        kind = node.tagname
        if {"output", "downloads"} & {*node["classes"]} or kind in ("comment", "target"):
            return ""
        match kind:
            case "math":
                return f"${' '.join(self.tex(node).split())}$"
            case "math_block":
                return self.display(node)
            case "literal":
                return f"`{node.astext()}`"
            case "literal_block" | "doctest_block":
                return f"```\n{node.astext()}\n```"
            case "table":
                rows = [[*map(self.markdown, row)] for row in node.findall(nodes.row)]
                rows.insert(1, ["---"] * len(rows[0]))
                return "\n".join(f"| {' | '.join(row)} |" for row in rows)
        parts = [self.markdown(child) for child in node.children]
        match kind:
            case "reference":
                return self.reference(node, "".join(parts))
            case "title" if isinstance(node.parent, nodes.section):
                return f"{'#' * _depth(node)} {''.join(parts)}"
            case "bullet_list" | "enumerated_list":
                marker = "-  " if kind == "bullet_list" else "1. "
                return "\n".join(marker + indent(part, "   ").lstrip() for part in parts)
            case "block_quote" | "note" | "tip" | "warning":
                return indent("\n\n".join(parts), "> ", lambda line: True)
            case _ if kind in WRAPPERS or kind in PLAIN:
                return "".join([WRAPPERS.get(kind, ""), *parts, WRAPPERS.get(kind, "")])
            case _ if kind not in GROUPS:
                logging.getLogger(__name__).warning(f"a notebook cannot show {kind}", location=node)
        return "\n\n".join(parts)

    def reference(self, node: nodes.reference, text: str) -> str:
        if "refuri" in node and not node.get("internal"):
            return f"[{text}]({node['refuri']})"
        anchor = node.get("refuri", "").partition("#")[2]
        label, key = anchor.removeprefix("equation-"), node.astext().strip("[]")
        if anchor.startswith("equation-") and label not in self.shown:
            self.shown.add(label)
            page = self.env.get_doctree(self.env.domains.math_domain.equations[label][0])
            block = next(each for each in page.findall(nodes.math_block) if each["label"] == label)
            self.equations.append(self.display(block, rf" \tag{{{node.astext().strip('()')}}}"))
        elif key in (citations := self.env.domains.citation_domain.citations):
            page = self.env.get_doctree(citations[key][0])
            entry = next(each for each in page.findall(nodes.citation) if each[0].astext() == key)
            self.works[key] = " ".join(entry[1].astext().split())
        elif any("doc" in each["classes"] for each in node.findall(nodes.inline)):
            return f"“{text}” (in the manual)"
        return text

    def display(self, node: nodes.math_block, tag: str = "") -> str:
        tex = " \\\\\n".join(re.split(r"\n\s*\n", self.tex(node).strip()))
        if "\\\\" in re.sub(r"(?s)\\begin\{(\w+)\}.*?\\end\{\1\}", "", tex):
            tex = f"\\begin{{aligned}}\n{tex}\n\\end{{aligned}}"
        return f"$$\n{tex}{tag}\n$$"

    def tex(self, node: nodes.Element) -> str:
        """Without the site's macros, which a notebook would not know."""
        macros = self.env.config.mathjax3_config["tex"]["macros"]
        return re.sub(r"\\\\|\\([a-zA-Z]+)", lambda m: macros.get(m[1], m[0]), node.astext())


def _blocks(parent: nodes.Element) -> Iterator[nodes.Element]:
    for child in parent.children:
        yield from _blocks(child) if isinstance(child, nodes.section) else [child]


def _depth(node: nodes.Element) -> int:
    return 1 + _depth(node.parent) if isinstance(node.parent, nodes.section) else 0


def _write_notebooks(app: Sphinx, builder: Builder) -> None:
    if builder.format != "html":
        return
    for path in Path(app.srcdir, FOLDER).glob("*.ipynb"):
        if (name := f"{FOLDER}/{path.stem}") in app.env.found_docs:
            page = app.env.get_and_resolve_doctree(name, builder, tags=builder.tags)
            cells = list(_Writer(app.env).cells(page))
            for number, cell in enumerate(cells, 1):
                cell.id = f"cell-{number}"
            write_if_changed(path, nbformat.writes(new_notebook(cells=cells, metadata=KERNEL)))


def setup(app: Sphinx) -> dict[str, bool]:
    """Write them once the equations have their numbers, and before the downloads are copied."""
    app.setup_extension("gallery")
    app.connect("write-started", _write_notebooks)
    return {"parallel_read_safe": True}
