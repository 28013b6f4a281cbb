"""The verdict on a whole sampler, from the trials of its steps."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from textwrap import shorten
from typing import TYPE_CHECKING

import numpy as np

from bayesdict.verify.joint import Joint
from bayesdict.verify.result import Result
from bayesdict.verify.summaries import is_data
from bayesdict.verify.trial import Trial

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ALL_STEPS = "all in order"
# In standard errors: 999 of a right step's 1000 quantities stay within it.
BAND = 3.3
COLOURS = {"pass": "#0072B2", "fail": "#D55E00", "inconclusive": "0.5"}
STALE = "each step is right alone, so they share something outside the state that is stale"
REPAIRED = (
    "No error shows in the whole sweep: if a step integrates out what the next one draws again, "
    "give the two as one step"
)


@dataclass(frozen=True, repr=False)
class Report(Result):
    """A :class:`Result` for a whole sampler, with one for each of its steps."""

    #: By name, and last for "all in order". A failure's evidence holds the ``quantity`` that moved
    #: and its ``shift``; that of a pass holds the ``visible_shift``.
    steps: dict[str, Result] = field(default_factory=dict)
    blamed: list[str] = field(default_factory=list)  #: The names of the wrong steps.

    def __str__(self) -> str:
        width = max(len(str(name)) for name in self.steps)
        lines = [f"{self.status.upper()}: {self.summary}"]
        for name, result in self.steps.items():
            status = "FAIL" if result.status == "fail" else result.status
            lines.append(f"  {name!s:{width}}  {status:4}  {result.summary}")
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


def report_on(trials: Mapping[str, Trial], joint: Joint) -> Report:
    """The verdict on trials that have been run."""
    results = {name: _result_of(trial) for name, trial in trials.items()}
    single_steps = {name: result for name, result in results.items() if name != ALL_STEPS}
    blamed = [name for name, result in single_steps.items() if result.status == "fail"]
    doubted = [name for name, result in single_steps.items() if result.status == "inconclusive"]
    changed = {name for trial in trials.values() for name in trial.changed}
    unmoved = [name for name in joint.unknowns if name not in changed]

    def report(status: str, summary: str) -> Report:
        evidence = {"unmoved": unmoved}
        return Report("sampler", status, summary, evidence=evidence, steps=results, blamed=blamed)

    if blamed:
        summary = f"wrong: {', '.join(map(str, blamed))}"
        # The sweep would have shown an error as gross as these, unless a later step repaired it.
        n_calls = max(trials[name].n_replicates * trials[name].repeats for name in blamed)
        if results.get(ALL_STEPS) and trials[ALL_STEPS].n_replicates >= 4 * n_calls:
            summary += f". {REPAIRED}"
        return report("fail", summary)
    if ALL_STEPS in trials and trials[ALL_STEPS].has_failed:
        return report("fail", STALE)
    if doubted:
        return report("inconclusive", f"{doubted[0]}: {results[doubted[0]].summary}")
    if entry := _skipped_entry(trials, joint):
        return report("inconclusive", f"no step ever changed {entry}; is a loop too short?")
    summary = "every step keeps the joint distribution"
    if unmoved:
        summary += f"; none changes {', '.join(unmoved)}"
    return report("pass", summary)


def _result_of(trial: Trial) -> Result:
    """A single step's pass is inconclusive if some array hardly moves."""
    result = trial.result()
    if not result or trial.name == ALL_STEPS:
        return result
    if arrays := trial.nearly_constant():
        summary = f"its moves in {arrays[0]} are too small for an error to show; lengthen them"
        return replace(result, status="inconclusive", summary=summary)
    return result


def _skipped_entry(trials: Mapping[str, Trial], joint: Joint) -> str:
    """An entry that is random but never moves, in an array whose other entries often do."""
    data = [table for name, table in joint.tables.items() if is_data(name)]
    for name in sorted(joint.layout.fixed - joint.layout.unordered):
        n_changes = sum(trial.n_changes[name] for trial in trials.values())
        if is_data(name) or np.max(n_changes) < 1000:
            continue
        draws = joint.tables[name]
        is_random = np.mean(draws != draws[0], axis=0) > 0.1
        for index in np.argwhere(is_random & (n_changes == 0)):
            entry = draws[(slice(None), *index)]
            # An imputed table holds the observed cells too, and those must stay.
            is_observed = any((entry == table.T).all(axis=-1).any() for table in data)
            if not is_observed:
                return f"{name}{index.tolist()}"
    return ""
