"""Gibbs sampling of two standard normals with the correlation 0.9, one step in each frame."""

from collections.abc import Iterator

import numpy as np
from drawing import BLUE, RED, panels
from scipy.stats import norm

from bayesdict.core import Normal

R = 0.9


def frames() -> Iterator[str]:
    """Draw each frame, and yield its caption."""
    rng, ticks = np.random.default_rng(0), np.linspace(-3.5, 3.5, 200)
    x1, x2 = np.meshgrid(ticks, ticks)
    distance = np.sqrt((x1**2 - 2 * R * x1 * x2 + x2**2) / (1 - R**2))
    left, right = panels("", "")
    path = [np.array([-2.8, 2.0])]
    for step in range(1, 601):
        j = (step - 1) % 2
        other = path[-1][1 - j]
        law = Normal(R * other, 1 / (1 - R**2))
        path.append(path[-1].copy())
        path[-1][j] = law.draw(rng)
        if step > 14 and step not in (40, 100, 600):
            continue
        left.clear()
        left.contour(x1, x2, distance, [1, 2, 3], colors="0.7")
        (left.axhline, left.axvline)[j](other, color=RED, ls="--", lw=1)
        left.plot(*np.transpose(path), ".-", color=BLUE, lw=0.8 if step < 100 else 0, ms=3)
        left.plot(*path[-1], "o", color=RED)
        left.set(xlabel="$x_1$", ylabel="$x_2$", title="the target, and the chain")
        right.clear()
        right.fill_between(ticks, norm.pdf(ticks, law.mean, law.precision**-0.5), color="0.85")
        right.plot(path[-1][j], 0, "o", color=RED, clip_on=False)
        right.set(xlabel=f"$x_{j + 1}$", ylim=(0, 1), yticks=[], title="along the dashed line")
        drawn, held = ("x₁", "x₂") if j == 0 else ("x₂", "x₁")
        yield f"Step {step}: hold {held}, and draw {drawn} from its conditional."
