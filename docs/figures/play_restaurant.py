"""The Chinese restaurant, one customer in each frame."""

from collections.abc import Iterator

import numpy as np
from drawing import COLOURS, panels

from bayesdict.core import Categorical

ALPHA, N_CUSTOMERS = 2, 16


def frames() -> Iterator[str]:
    """Draw each frame, and yield its caption."""
    rng, sizes = np.random.default_rng(0), []
    left, right = panels("the customers at each table", "", height=2.8)
    left.set(xlim=(0.3, 8.7), ylim=(-0.8, 8.5), xticks=range(1, 9), yticks=[], xlabel="table")
    for customer in range(1, N_CUSTOMERS + 1):
        law = Categorical(np.log([*sizes, ALPHA]))
        k = law.draw(rng)
        colours = [COLOURS[table % len(COLOURS)] for table in range(len(sizes) + 1)]
        names = [*map(str, range(1, len(sizes) + 1)), "new"]
        right.clear()
        bars = right.bar(names, law.probabilities, color=[*colours[:-1], "0.8"])
        bars[k].set(ec="black", lw=2)
        right.set(xlim=(-0.7, 7.7), ylim=(0, 1.02), xlabel="table", title="this customer's chances")
        is_new = k == len(sizes)
        if is_new:
            sizes.append(0)
        left.plot(k + 1, sizes[k], "o", ms=14, color=colours[k], alpha=0.5)
        left.text(k + 1, sizes[k], customer, ha="center", va="center_baseline", size=9)
        weight = ALPHA if is_new else sizes[k]
        sizes[k] += 1
        choice = f"{'opens' if is_new else 'joins'} table {k + 1}"
        chance = f"{weight}/{ALPHA + customer - 1}"
        yield f"With α = {ALPHA}, customer {customer} {choice}. That had the chance {chance}."
