"""One call that checks any sampler from its draws alone, and names the wrong step."""

from collections.abc import Collection, Mapping
from numbers import Real

import numpy as np

from bayesdict.verify.examination import ALL_STEPS, Examination
from bayesdict.verify.fields import parts_of
from bayesdict.verify.joint import Joint, LogJoint, Simulate, State, Step, Summaries
from bayesdict.verify.report import Report
from bayesdict.verify.sampling import check_false_alarm, seeded
from bayesdict.verify.sequential import with_negative_control
from bayesdict.verify.taming import LogPriorRatio
from bayesdict.verify.verdicts import report_on

# The replicates that a step gets, unless it fails sooner or the evidence is borderline.
USUAL_EFFORT = 4096
MOST_EFFORT = 256


def check_sampler(
    simulate: Simulate,
    steps: Mapping[str, Step],
    log_joint: LogJoint | None = None,
    summaries: Summaries | None = None,
    false_alarm: float = 1e-4,
    seed: int = 0,
    *,
    log_prior_ratio: LogPriorRatio | None = None,
    ignore: Collection[str] = (),
    effort: float = 1,
) -> Report:
    """Check that each step of a sampler, and all in order, keep the joint distribution.

    Each step runs from exact draws of state and data, so slow mixing raises no alarm. A gross error
    ends its trial at once, and a borderline one gets more replicates. See :doc:`/verify/sampler`.

    Parameters
    ----------
    simulate : callable
        ``simulate(rng)`` returns a state from the prior, and data given that state. Each is a dict,
        an object or an array. Keep the problem small.
    steps : dict of callables
        By name. ``step(state, data, rng)`` changes the state, or returns a new one.
    log_joint : callable, optional
        ``log_joint(state, data)``, up to a constant, or a dict of its terms. ``simulate`` is tested
        against it, and it is one more summary, a sensitive one.
    summaries : callable, optional
        ``summaries(state, data)`` returns named numbers or arrays, which are watched in place of
        the state's own fields.
    false_alarm : float
        The chance, at most, that a right sampler fails.
    seed : int
        It also seeds the global generators of NumPy and Python, which are put back afterwards.
    log_prior_ratio : callable, optional
        For a :ref:`vague or improper prior <tame-prior>`. ``log_prior_ratio(state)`` is the log of
        the tame prior that ``simulate`` uses, over the sampler's own.
    ignore : list of str
        Fields of the state that are not read, such as a trace or a random key.
    effort : float
        A multiple of the usual replicates. Four times as many show an error of half the size.

    Returns
    -------
    Report
    """
    if not (isinstance(steps, Mapping) and steps and all(map(callable, steps.values()))):
        raise ValueError("steps must map names to functions, as in {'mean': draw_mean}.")
    if ALL_STEPS in steps:
        raise ValueError(f"{ALL_STEPS!r} names the whole sweep; give that step another name.")
    if not (isinstance(effort, Real) and 0.1 <= effort <= MOST_EFFORT):
        raise ValueError(f"effort must be a multiple from 0.1 to {MOST_EFFORT}; got {effort!r}.")
    n_trials = len(steps)
    if len(steps) > 1:
        n_trials += 1  # The whole sweep is tried too.
    level = check_false_alarm(false_alarm) / n_trials  # Bonferroni's correction.
    n_replicates = round(effort * USUAL_EFFORT)
    ignore = [ignore] if isinstance(ignore, str) else ignore

    with seeded(seed) as rng:
        joint = Joint(simulate, rng, summaries, log_joint, ignore)
        _check_model(joint, joint.draw(rng)[0], log_prior_ratio)
        examination = Examination(steps, joint, level, n_replicates, log_prior_ratio)
        examination.run(rng)
        return with_negative_control(report_on(examination), joint, level, n_replicates, rng)


def _check_model(joint: Joint, state: State, log_prior_ratio: LogPriorRatio | None) -> None:
    if joint.ignore and not parts_of(state):
        raise ValueError("ignore needs a state with named fields, such as a dict.")
    if not joint.unknowns:
        raise ValueError("simulate must draw the state from its prior; it never changed.")
    if log_prior_ratio is not None:
        ratio = log_prior_ratio(state)
        if not (np.size(ratio) == 1 and np.isfinite(ratio)):
            raise ValueError(f"log_prior_ratio must return one finite number; got {ratio!r}.")
