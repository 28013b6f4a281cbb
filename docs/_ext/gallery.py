"""Runs each tutorial in a Jupyter kernel, and makes its page from what the kernel gave back.

A tutorial is a script. Its docstring, and the comments under each ``# %%``, are reStructuredText.
The code cells that run here are those of the notebook that readers download, so one run serves
both. A tutorial runs again only if its code has changed, and never with ``-D plot_gallery=0``.
"""

import ast
import os
import re
from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat.v4 import new_code_cell, new_notebook
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError
from traitlets.config import Config

from bayesdict.verify.template import INSTALL_CELL, KERNEL

FOLDER = "tutorials"
SECONDS = 900  # For one cell.


def blocks_of(script: Path) -> list[tuple[str, str]]:
    """Each stretch of text with the code below it. Either may be empty."""
    source = script.read_text(encoding="utf-8")
    module = ast.parse(source)
    below = "\n".join(source.splitlines()[module.body[0].end_lineno :])
    first, *rest = re.split(r"^# %%\n((?:#.*\n?)*)", below, flags=re.MULTILINE)
    texts = [ast.get_docstring(module), *(re.sub(r"(?m)^# ?", "", each) for each in rest[::2])]
    return [(t.strip(), c.strip()) for t, c in zip(texts, [first, *rest[1::2]], strict=True)]


def write_if_changed(path: Path, content: str | bytes) -> None:
    """Leave an unchanged file its date, so that Sphinx does not read its page again."""
    content = content.encode() if isinstance(content, str) else content
    if not path.exists() or path.read_bytes() != content:
        path.write_bytes(content)


def outputs_of(name: str, code: list[str], cache: Path, may_run: bool) -> list[list]:
    """What each cell gives when the notebook runs from the top, in an empty folder."""
    sources = [INSTALL_CELL, *code]
    notebook = nbformat.read(cache, 4) if cache.exists() else new_notebook()
    if [cell.source for cell in notebook.cells] != sources:
        notebook = new_notebook(cells=[*map(new_code_cell, sources)], metadata=KERNEL)
        if may_run:
            _run(name, notebook)
            nbformat.write(notebook, cache)
    return [cell.outputs for cell in notebook.cells[1:]]


def _run(name: str, notebook: nbformat.NotebookNode) -> None:
    environment = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    with TemporaryDirectory() as folder:
        # Where there are sockets in files, the kernel need open no port.
        sockets = {} if os.name == "nt" else {"transport": "ipc", "ip": f"{folder}/.kernel"}
        config = Config({"KernelManager": sockets})
        client = NotebookClient(notebook, config=config, timeout=SECONDS, coalesce_streams=True)
        client.log.setLevel("WARNING")
        try:
            client.execute(cwd=folder, env=environment)
        except CellExecutionError as error:
            raise ExtensionError(f"The tutorial {name} fails: {error}") from None


def _directive(opening: str, options: str, body: str = "") -> str:
    return f".. {opening}\n{indent(options, '   ')}\n\n{indent(body, '   ')}".rstrip()


def _shown(outputs: list, page: Path, pictures: list[str]) -> Iterator[str]:
    for output in outputs:
        data = output.get("data", {})
        if "image/png" in data:
            pictures.append(f"{page.stem}-{len(pictures) + 1}.png")
            write_if_changed(page.with_name(pictures[-1]), b64decode(data["image/png"]))
            options = f":class: output\n:alt: Figure {len(pictures)}, drawn by the code above"
            yield _directive(f"image:: {pictures[-1]}", options)
        elif output.get("name") != "stderr" and (text := output.get("text", _value(data)).rstrip()):
            yield _directive("code-block:: none", ":class: output", text)


def _value(data: dict[str, str]) -> str:
    """The value of a cell's last line, unless that is only an object that Matplotlib drew."""
    text = data.get("text/plain", "")
    return "" if re.match(r"\[?(<|Text\()", text) else text


def _numbered(opening: str, number: int) -> str:
    title, _, rest = opening.split("\n", 2)
    title = f"Tutorial {number}: {title}"
    return "\n".join([title, "=" * len(title), rest])


def _write_page(script: Path, page: Path, may_run: bool) -> str:
    """Write one tutorial's page, and return its card for the index."""
    blocks, name = blocks_of(script), script.stem
    blocks[0] = _numbered(blocks[0][0], int(name[:2])), blocks[0][1]
    code = [each for _, each in blocks if each]
    outputs = iter(outputs_of(name, code, page.with_suffix(".run"), may_run))
    parts: list[str] = []
    pictures: list[str] = []
    for text, each in blocks:
        parts.append(text)
        if each:
            parts.append(_directive("code-block:: python", ":class: cell", each))
            parts += _shown(next(outputs), page, pictures)
    links = f":download:`a notebook <{name}.ipynb>` or :download:`a script <{name}.py>`"
    downloads = _directive("container:: downloads", "", f"Download this tutorial as {links}.")
    parts.append(_directive("only:: html", "", downloads))
    write_if_changed(page, "\n\n".join(parts) + "\n")
    write_if_changed(page.with_suffix(".py"), script.read_bytes())
    if not page.with_suffix(".ipynb").exists():  # It is filled in once references are resolved.
        page.with_suffix(".ipynb").touch()
    thumbnail = [_directive(f"image:: {each}", ":alt:") for each in pictures[:1]]
    return _directive("container:: card", "", "\n\n".join([*thumbnail, f":doc:`{name}`"]))


def _write_gallery(app: Sphinx) -> None:
    scripts, target = Path(app.srcdir).parent / FOLDER, Path(app.srcdir) / FOLDER
    target.mkdir(exist_ok=True)
    pages = {script: target / f"{script.stem}.rst" for script in sorted(scripts.glob("*.py"))}
    for stale in {*target.rglob("*.rst")} - {*pages.values(), target / "index.rst"}:
        stale.unlink()
    cards = [_write_page(*pair, app.config.plot_gallery) for pair in pages.items()]
    parts = [
        (scripts / "GALLERY_HEADER.rst").read_text(encoding="utf-8"),
        _directive("container:: gallery", "", "\n\n".join(cards)),
        _directive("toctree::", ":hidden:", "\n".join(script.stem for script in pages)),
    ]
    write_if_changed(target / "index.rst", "\n\n".join(parts) + "\n")


def setup(app: Sphinx) -> dict[str, bool]:
    """Write the pages before Sphinx looks for its sources."""
    app.add_config_value("plot_gallery", True, "", bool)
    app.connect("builder-inited", _write_gallery)
    return {"parallel_read_safe": True}
