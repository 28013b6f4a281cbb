"""One call that checks any sampler from its draws alone, and names the wrong step."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from bayesdict.verify.fields import next_state
from bayesdict.verify.invariance import BLIND
from bayesdict.verify.joint import LOG_JOINT, Joint, Simulate, Summaries
from bayesdict.verify.result import Result
from bayesdict.verify.sampling import check_false_alarm, seeded
from bayesdict.verify.status_line import StatusLine
from bayesdict.verify.summaries import is_data
from bayesdict.verify.trial import FIRST_BATCH, Step, Trial, ignoring_the_data_would_show

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ALL_STEPS = "all in order"
# The replicates that a step gets, unless it fails sooner or the evidence is borderline.
USUAL_EFFORT = 4096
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

    def __str__(self) -> str:
        width = max(len(str(name)) for name in self.steps)
        lines = [f"{self.status.upper()}: {self.summary}"]
        for name, each in self.steps.items():
            status = "FAIL" if each.status == "fail" else each.status
            lines.append(f"  {name!s:{width}}  {status:4}  {each.summary}")
        shown = [each for each in self.steps.values() if "input" in each.evidence]
        return "\n".join(lines + [str(each) for each in shown[:1]])

    __repr__ = __str__

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a row for each step, with a dot for each quantity that was compared."""
        from matplotlib import pyplot

        size = 7, 1.2 + 0.6 * len(self.steps)
        ax = ax or pyplot.subplots(figsize=size, layout="constrained")[1]
        ax.axvspan(-BAND, BAND, color="0.9")
        for row, each in enumerate(self.steps.values()):
            z, colour = list(each.evidence.get("z_scores", {}).values()), COLOURS[each.status]
            sizes = np.where(np.abs(z) > BAND, 45, 10)
            ax.scatter(z, row + np.linspace(-0.1, 0.2, len(z)), sizes, colour, alpha=0.7, lw=0)
            if not each:
                words = shorten(each.summary.partition(" (p < ")[0], 85, placeholder=" …")
                style = {"transform": ax.get_yaxis_transform(), "parse_math": False, "size": 9}
                ax.text(0.01, row - 0.22, words, color=colour, **style)  # type: ignore[arg-type]
        names = [f"{name}: {each.status}" for name, each in self.steps.items()]
        ax.set_yticks(range(len(names)), names, parse_math=False)
        reach = max(*np.abs(ax.get_xlim()), 6)
        ax.set(xlim=(-reach, reach), ylim=(len(names) - 0.5, -0.6))
        ax.set_xlabel("change in standard errors; a right step keeps nearly all within the band")
        return ax


def check_sampler(
    simulate: Simulate,
    steps: Mapping[str, Step],
    log_joint: Callable[[Any, Any], float] | None = None,
    summaries: Summaries | None = None,
    false_alarm: float = 1e-4,
    seed: int = 0,
) -> Report:
    """Check that each step of a sampler, and all in order, keep the joint distribution.

    Each step runs from exact draws of state and data, so slow mixing raises no alarm. A gross error
    ends its trial at once, and a borderline one gets more replicates. See :doc:`/verify/sampler`.

    Parameters
    ----------
    simulate : callable
        ``simulate(rng)`` returns a state from the prior, and data given that state. Each is a dict,
        an object or an array. Keep the problem small, and its priors proper.
    steps : dict of callables
        By name. ``step(state, data, rng)`` changes the state, or returns a new one.
    log_joint : callable, optional
        ``log_joint(state, data)``, up to a constant. It is one more summary, and a sensitive one.
    summaries : callable, optional
        ``summaries(state, data)`` returns named numbers or arrays, which are watched in place of
        the state's own fields.
    false_alarm : float
        The chance, at most, that a right sampler fails.
    seed : int
        It also seeds the global generators of NumPy and Python, which are put back afterwards.

    Returns
    -------
    Report
    """
    if not (isinstance(steps, Mapping) and steps and all(map(callable, steps.values()))):
        raise ValueError("steps must map names to functions, as in {'mean': draw_mean}.")
    if ALL_STEPS in steps:
        raise ValueError(f"{ALL_STEPS!r} names the whole sweep; give that step another name.")
    return check_steps(simulate, steps, log_joint, summaries, false_alarm, seed, USUAL_EFFORT)


def check_steps(
    simulate: Simulate,
    steps: Mapping[str, Step],
    log_joint: Callable[[Any, Any], float] | None,
    summaries: Summaries | None,
    false_alarm: float,
    seed: int,
    effort: int,
) -> Report:
    """:func:`check_sampler`, with this usual number of replicates."""

    def sweep(state: Any, data: Any, rng: Generator) -> Any:
        for step in steps.values():
            state = next_state(state, step(state, data, rng))
        return state

    units = {**steps, ALL_STEPS: sweep} if len(steps) > 1 else steps
    share = check_false_alarm(false_alarm) / len(units)
    with seeded(seed) as rng, closing(StatusLine()) as bar:
        joint = Joint(simulate, rng, summaries, log_joint)
        if all(name == LOG_JOINT or is_data(name) for name in joint.layout.shapes):
            raise ValueError("simulate must draw the state from its prior; it never changed.")
        trials = {name: Trial(name, step, joint, share) for name, step in units.items()}
        for name, trial in trials.items():
            _pursue(trial, effort / (1 + (name == ALL_STEPS)), rng, bar)
        # Only the whole failed, so one of its steps may have had too few replicates.
        for name in steps:
            if [trial.name for trial in trials.values() if trial.has_failed] == [ALL_STEPS]:
                _pursue(trials[name], 4 * effort, rng, bar)
        report = report_on(trials)
        if report and not ignoring_the_data_would_show(joint, share, effort, rng):
            return replace(report, status="inconclusive", summary=BLIND)
    return report


def _pursue(trial: Trial, effort: float, rng: Generator, bar: StatusLine) -> None:
    """Add replicates until the step fails, or has had this effort and is beyond suspicion."""
    spent, goal = float(trial.n_replicates), effort
    while not trial.has_failed:
        if spent >= goal:
            if not trial.is_borderline(spent / effort):
                return
            goal = 2 * spent
        elif trial.n_replicates and trial.name != ALL_STEPS and spent < 0.7 * effort:
            if trial.repeats > 16 and not trial.changed:
                return
            spent *= not trial.lengthen_small_moves()
        # Repeats tell more than one call does, though less than as many replicates.
        cost = trial.repeats**0.4
        n = int(np.ceil(max(min(spent, goal - spent, 2048) / cost, FIRST_BATCH)))
        trial.run(n, rng)
        spent += n * cost
        bar.show(f"{trial.name}: {trial.n_replicates} replicates")


def _verdict(trial: Trial) -> Result:
    result = trial.result()
    if result and trial.name != ALL_STEPS and (creeping := trial.creeping()):
        summary = f"its moves in {creeping[0]} are too small for an error to show; lengthen them"
        return replace(result, status="inconclusive", summary=summary)
    return result


def report_on(trials: dict[str, Trial]) -> Report:
    """The verdict on trials that have been run."""
    results = {name: _verdict(trial) for name, trial in trials.items()}
    joint = next(iter(trials.values())).joint
    failed = [name for name, each in results.items() if each.status == "fail"]
    blamed = [name for name in failed if name != ALL_STEPS]
    doubted = [name for name, each in results.items() if not each and name != ALL_STEPS]
    changed = {name for trial in trials.values() for name in trial.changed}
    unmoved = [x for x in joint.layout.shapes if x not in {*changed, LOG_JOINT} and not is_data(x)]
    if blamed:
        status, summary = "fail", f"wrong: {', '.join(map(str, blamed))}"
        # The sweep would have shown an error as gross as these, unless a later step repaired it.
        efforts = [trials[name].n_replicates * trials[name].repeats for name in blamed]
        if results.get(ALL_STEPS) and 4 * max(efforts) <= trials[ALL_STEPS].n_replicates:
            summary += (
                ". No error shows in the whole sweep: if a step integrates out what the next one "
                "draws again, give the two as one step"
            )
    elif failed:
        status = "fail"
        summary = (
            "each step is right alone, so they share something outside the state that is stale"
        )
    elif doubted:
        status, summary = "inconclusive", f"{doubted[0]}: {results[doubted[0]].summary}"
    elif skipped := _skipped_entry(trials, joint):
        status, summary = "inconclusive", f"no step ever changed {skipped}; is a loop too short?"
    else:
        status, summary = "pass", "every step keeps the joint distribution"
        summary += f"; none changes {', '.join(unmoved)}" if unmoved else ""
    return Report("sampler", status, summary, "", {"unmoved": unmoved}, results, blamed)


def _skipped_entry(trials: dict[str, Trial], joint: Joint) -> str:
    """An entry that is random but never moves, in an array whose other entries often do."""
    data = [table for name, table in joint.tables.items() if is_data(name)]
    for name in sorted(joint.layout.fixed - joint.layout.unordered):
        table, counts = joint.tables[name], sum(each.n_changes[name] for each in trials.values())
        if is_data(name) or np.max(counts) < 1000:
            continue
        for index in np.argwhere((counts == 0) & (np.mean(table != table[0], axis=0) > 0.1)):
            entry = table[(slice(None), *index)]
            # An imputed table holds the observed cells too, and those must stay.
            if not any((entry == each.T).all(axis=-1).any() for each in data):
                return f"{name}{index.tolist()}"
    return ""
