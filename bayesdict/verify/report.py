"""The report on a whole sampler, as text and as a plot."""

from dataclasses import dataclass, field
from textwrap import shorten
from typing import TYPE_CHECKING

import numpy as np

from bayesdict.verify.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In standard errors: 999 of a right step's 1000 quantities stay within it.
BAND = 3.3
COLOURS = {"pass": "#0072B2", "fail": "#D55E00", "inconclusive": "0.5"}


@dataclass(frozen=True, repr=False)
class Report(Result):
    """A :class:`Result` for a whole sampler, with one for each of its steps."""

    #: By name, and last for "all in order". A failure's evidence holds the ``quantity`` that moved
    #: and its ``shift``; that of a pass holds the ``visible_shift``.
    steps: dict[str, Result] = field(default_factory=dict)
    blamed: list[str] = field(default_factory=list)  #: The names of the wrong steps.
    crashed: list[str] = field(default_factory=list)  #: Those of the steps that raised an error.
    advice: list[str] = field(default_factory=list)  #: What to pass if a blamed step is right.

    def __str__(self) -> str:
        width = max(len(str(name)) for name in self.steps)
        lines = [f"{self.status.upper()}: {self.summary}"]
        for name, result in self.steps.items():
            status = "FAIL" if result.status == "fail" else result.status
            if name in self.crashed:
                status = "CRASH"
            lines.append(f"  {name!s:{width}}  {status:4}  {result.summary}")
        lines += self.advice
        with_input = [result for result in self.steps.values() if "input" in result.evidence]
        if with_input:
            lines.append(str(with_input[0]))
        return "\n".join(lines)

    __repr__ = __str__

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a row for each step, with a dot for each quantity that was compared."""
        from matplotlib import pyplot

        n_rows = len(self.steps)
        if ax is None:
            _, ax = pyplot.subplots(figsize=(7, 1.2 + 0.6 * n_rows), layout="constrained")
        ax.axvspan(-BAND, BAND, color="0.9")
        for row, result in enumerate(self.steps.values()):
            _plot_step(ax, row, result)
        labels = [f"{name}: {result.status}" for name, result in self.steps.items()]
        ax.set_yticks(range(n_rows), labels, parse_math=False)
        reach = max(*np.abs(ax.get_xlim()), 6)
        ax.set(xlim=(-reach, reach), ylim=(n_rows - 0.5, -0.6))
        ax.set_xlabel("change in standard errors; a right step keeps nearly all within the band")
        return ax


def _plot_step(ax: "Axes", row: int, result: Result) -> None:
    z_scores = list(result.evidence.get("z_scores", {}).values())
    colour = COLOURS[result.status]
    heights = row + np.linspace(-0.1, 0.2, len(z_scores))
    sizes = np.where(np.abs(z_scores) > BAND, 45, 10)
    ax.scatter(z_scores, heights, sizes, colour, alpha=0.7, lw=0)
    if not result:
        finding = result.summary.partition(" (p < ")[0]
        caption = shorten(finding, 85, placeholder=" …")
        along_row = ax.get_yaxis_transform()
        ax.text(
            0.01, row - 0.22, caption, color=colour, transform=along_row, parse_math=False, size=9
        )
