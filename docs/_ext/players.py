"""``.. player:: SCRIPT`` makes a figure that a reader can step through and play.

The script's ``frames()`` draws on Matplotlib's current figure, and yields a caption for each frame.
On a page, player.js shows one frame at a time. A printed book gets a few of them.
"""

import os
import sys
from pathlib import Path
from runpy import run_path
from typing import ClassVar
from unittest.mock import patch

import matplotlib.pyplot as plt
import numpy as np
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

N_PRINTED = 3


def save_frames(script: Path, folder: Path) -> list[tuple[Path, str]]:
    """The picture and the caption of each frame."""
    folder.mkdir(parents=True, exist_ok=True)
    plt.switch_backend("agg")
    saved = []
    with plt.rc_context(), patch.object(sys, "path", [str(script.parent), *sys.path]):
        for number, caption in enumerate(run_path(str(script))["frames"]()):
            picture = folder / f"{script.stem}-{number}.png"
            # A tight box would change size from one frame to the next.
            plt.savefig(picture, dpi=150, bbox_inches=plt.gcf().bbox_inches)
            saved.append((picture, caption))
        plt.close()
    return saved


class Player(SphinxDirective):
    """The argument is a path from the docs' folder."""

    required_arguments = 1
    option_spec: ClassVar = {"alt": str}

    def run(self) -> list[nodes.Node]:
        script = self.env.srcdir / self.arguments[0]
        self.env.note_dependency(script)
        frames = save_frames(Path(script), self.env.doctreedir.parent / "frames")
        printed = np.linspace(1, len(frames) - 1, N_PRINTED).round()
        player = nodes.container(classes=["player"], alt=self.options["alt"])
        for number, (picture, caption) in enumerate(frames):
            uri = "/" + Path(os.path.relpath(picture, self.env.srcdir)).as_posix()
            image = nodes.image(uri=uri, alt=self.options["alt"], width="75%", align="center")
            frame = nodes.container("", image, nodes.paragraph(text=caption), classes=["frame"])
            player += frame if number in printed else addnodes.only("", frame, expr="html")
        return [player]


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the directive and its script."""
    app.add_directive("player", Player)
    app.add_js_file("player.js", loading_method="defer")
    return {"parallel_read_safe": True}
