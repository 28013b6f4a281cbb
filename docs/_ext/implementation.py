"""The ``implementation`` directive: shows the source of every function that cites an equation."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

ROOT = Path(__file__).parents[2]
# A top-level function, up to the next line that starts in the first column.
FUNCTION = re.compile(
    r"^(?:def|cdef inline \S+) (?P<name>\w+)\(.*?:\n +\"\"\"(?P<doc>.*?)\"\"\".*?(?=^[^\s)]|\Z)",
    re.MULTILINE | re.DOTALL,
)


class Function(NamedTuple):
    """One function's place and text."""

    path: Path
    name: str
    source: str


@cache
def functions_by_equation() -> dict[str, list[Function]]:
    """The plain functions and the compiled bodies, under each equation that they cite."""
    found = defaultdict(list)
    for pattern in "*.py", "*.pxd":
        for path in sorted((ROOT / "bayesdict").rglob(pattern)):
            for block in re.split(r"\n\n\n", path.read_text(encoding="utf-8")):
                if match := FUNCTION.search(block):
                    for label in re.findall(r":eq:`([\w-]+)`", match["doc"]):
                        found[label].append(Function(path, match["name"], match[0].rstrip()))
    return found


class Implementation(SphinxDirective):
    """``.. implementation:: LABEL``"""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        functions = functions_by_equation()[self.arguments[0]]
        if not functions:
            raise self.error(f"no function cites the equation {self.arguments[0]}")
        names = ", ".join(dict.fromkeys(f"<code>{function.name}</code>" for function in functions))
        heading = f"Equation <b>{self.arguments[0]}</b> in code: {names}"
        opening = f'<details class="implementation"><summary>{heading}</summary>'
        body: list[nodes.Node] = []
        for function in functions:
            language = "python" if function.path.suffix == ".py" else "cython"
            body.append(nodes.paragraph(text=function.path.relative_to(ROOT).as_posix()))
            body.append(nodes.literal_block(function.source, function.source, language=language))
        return [
            nodes.raw("", opening, format="html"),
            *body,
            nodes.raw("", "</details>", format="html"),
        ]


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the directive."""
    app.add_directive("implementation", Implementation)
    return {"parallel_read_safe": True}
