"""Stick-breaking, one break in each frame."""

from collections.abc import Iterator

import numpy as np
from drawing import COLOURS, panels

from bayesdict.core import Beta, Normal

ALPHA = 6


def frames() -> Iterator[str]:
    """Draw each frame, and yield its caption."""
    rng = np.random.default_rng(0)
    left, right = panels("the stick", "$G$ so far", height=2.4)
    left.barh(0, 1, color="0.85")
    left.set(xlim=(0, 1), ylim=(-1, 1), yticks=[], xlabel="share")
    right.set(xlim=(-3, 3), ylim=(0, 0.6), xlabel=r"$\mu_k$", ylabel=r"$\pi_k$")
    yield f"The whole stick has the length 1, and α = {ALPHA}."
    remainder = 1.0
    for k in range(12):
        v, mu = Beta(1, ALPHA).draw(rng), Normal(0, 1).draw(rng)
        pi, colour = v * remainder, COLOURS[k % len(COLOURS)]
        left.barh(0, pi, left=1 - remainder, color=colour, ec="white")
        right.vlines(mu, 0, pi, color=colour, lw=3)
        yield f"Break {k + 1} takes v = {v:.2f} of the {remainder:.2f} that is left: π = {pi:.3f}."
        remainder -= pi
