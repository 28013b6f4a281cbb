"""The first stage of a split, one dealt row in each frame."""

from collections.abc import Iterator

import numpy as np
from drawing import BLUE, RED, panels

from bayesdict import isvm
from bayesdict.isvm.reference import allocation, gate_ratio

HALVES = {"blue": BLUE, "red": RED}


def frames() -> Iterator[str]:
    """Draw each frame, and yield its caption."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(16, 2)) + np.outer([-1, 1] * 8, [2, 0])
    prior = isvm.Prior(isvm.families.Gaussian.for_data(X))
    (ax,) = panels("", height=2.6)
    ax.plot(*X.T, "o", color="0.75")
    ax.set(xticks=[], yticks=[], xlim=(-6, 6), ylim=(-2.9, 2.5), aspect=1)
    ax.spines[:].set_visible(True)
    yield "One cluster covers two clouds."
    for anchor, colour in zip(X, HALVES.values(), strict=False):
        ax.plot(*anchor, "*", color=colour, ms=18)
    yield "The two anchors share that cluster, so each starts a half."

    sizes, totals, log_q = np.ones(2, int), X[:2].copy(), 0.0
    (ring,) = ax.plot([], [], "ko", ms=14, fillstyle="none")
    for row in rng.permutation(X[2:]):
        coin = allocation(row, sizes, totals, np.zeros(2), 1.0, prior)
        side = int(coin.draw(rng))
        sizes[side] += 1
        totals[side] += row
        log_q += coin.logpdf(side)
        name = list(HALVES)[side]
        ax.plot(*row, "o", color=HALVES[name])
        ring.set_data(*row[:, None])
        chance = np.exp(coin.logpdf(side))
        yield f"The ringed row goes to the {name} half, with the chance {chance:.2f}."
    ring.remove()
    log_ratio = gate_ratio(prior.family, sizes, totals, log_q, alpha=1.0)
    verdict = "passes" if np.log(rng.random()) < log_ratio else "fails"
    yield f"Q = {np.exp(log_q):.2f} and ln R₁ = {log_ratio:.1f}, so the split {verdict} stage one."
