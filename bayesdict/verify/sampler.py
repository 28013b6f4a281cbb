"""One call that checks any sampler from its draws alone, and names the wrong step."""

from collections.abc import Mapping

from numpy.random import Generator

from bayesdict.verify.fields import next_state
from bayesdict.verify.joint import Data, Joint, LogJoint, Simulate, State, Step, Summaries
from bayesdict.verify.report import ALL_STEPS, Report, report_on
from bayesdict.verify.sampling import check_false_alarm, seeded
from bayesdict.verify.sequential import run_until_decided, with_negative_control
from bayesdict.verify.trial import Trial

# The replicates that a step gets, unless it fails sooner or the evidence is borderline.
USUAL_EFFORT = 4096


def check_sampler(
    simulate: Simulate,
    steps: Mapping[str, Step],
    log_joint: LogJoint | None = None,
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
    log_joint: LogJoint | None,
    summaries: Summaries | None,
    false_alarm: float,
    seed: int,
    effort: int,
) -> Report:
    """:func:`check_sampler`, with this usual number of replicates."""
    n_trials = len(steps)
    if len(steps) > 1:
        n_trials += 1  # The whole sweep is tried too.
    level = check_false_alarm(false_alarm) / n_trials  # Bonferroni's correction.

    with seeded(seed) as rng:
        joint = Joint(simulate, rng, summaries, log_joint)
        if not joint.unknowns:
            raise ValueError("simulate must draw the state from its prior; it never changed.")
        trials = {name: Trial(name, step, joint, level) for name, step in steps.items()}
        for trial in trials.values():
            run_until_decided(trial, effort, rng)

        if len(steps) > 1:
            sweep = Trial(ALL_STEPS, _in_order(steps), joint, level)
            run_until_decided(sweep, effort / 2, rng, may_repeat=False)
            if sweep.has_failed:
                _find_the_wrong_step(trials, 4 * effort, rng)
            trials[ALL_STEPS] = sweep

        report = report_on(trials, joint)
        return with_negative_control(report, joint, level, effort, rng)


def _in_order(steps: Mapping[str, Step]) -> Step:
    """The sweep that makes each step in turn."""

    def sweep(state: State, data: Data, rng: Generator) -> State:
        for step in steps.values():
            state = next_state(state, step(state, data, rng))
        return state

    return sweep


def _find_the_wrong_step(trials: Mapping[str, Trial], effort: int, rng: Generator) -> None:
    """If only the sweep failed, a step may have had too few replicates: give each more in turn."""
    for trial in trials.values():
        if any(each.has_failed for each in trials.values()):
            return
        run_until_decided(trial, effort, rng)
