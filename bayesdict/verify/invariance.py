"""Geweke's test of one sweep, with the caller's own summaries and number of replicates."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from bayesdict.core.arrays import Floats
from bayesdict.core.checks import check_count
from bayesdict.verify.joint import Joint, Simulate, Step, Summaries
from bayesdict.verify.paired import Kind
from bayesdict.verify.result import Result
from bayesdict.verify.sampling import check_false_alarm, seeded
from bayesdict.verify.sequential import run_until_decided, with_negative_control
from bayesdict.verify.summaries import is_data
from bayesdict.verify.trial import Trial


def check_invariance(
    simulate: Simulate,
    step: Step,
    summaries: Summaries,
    redraw_data: Step | None = None,
    n_replicates: int = 2000,
    n_steps: int = 5,
    false_alarm: float = 1e-4,
    seed: int = 0,
) -> Result:
    """Check that a sweep leaves the joint distribution of state and data unchanged.

    It is the test of :func:`check_sampler`, for one function and an effort that you choose. Each
    replicate starts at an exact draw, so slow mixing raises no alarm.

    Parameters
    ----------
    simulate : callable
        ``simulate(rng)`` returns a state and data.
    step : callable
        ``step(state, data, rng)`` changes the state, or returns a new one.
    summaries : callable
        ``summaries(state, data)`` returns named numbers or arrays. How each goes with the data is
        compared too.
    redraw_data : callable, optional
        ``redraw_data(state, data, rng)`` returns new data given the state. It is used between
        steps, which lets a small error build up.
    n_replicates : int
        How many chains are run. Borderline evidence doubles them, up to three times.
    n_steps : int
        How many steps lie between the two states that are compared.
    false_alarm : float
        The chance, at most, that a right sweep fails.
    seed : int
        It also seeds the global generators of NumPy and Python, which are put back afterwards.

    Returns
    -------
    Result
        Its evidence holds each summary's own ``p_values``, and the ``direct`` and ``swept`` samples
        that :func:`~bayesdict.plots.plot_invariance` draws.
    """
    check_count("n_replicates", n_replicates, 50)
    check_count("n_steps", n_steps, 1)
    check_false_alarm(false_alarm)
    with seeded(seed) as rng:
        joint = Joint(simulate, rng, summaries)
        trial = Trial("invariance", step, joint, false_alarm, lag=n_steps, redraw_data=redraw_data)
        trial.run(n_replicates, rng)  # All of them even for a gross error, so that it can be drawn.
        run_until_decided(trial, n_replicates, rng, may_repeat=False)
        result = with_negative_control(trial.result(), joint, false_alarm, n_replicates, rng)
    names = [name for name, array in joint.sources.items() if not is_data(array)]
    evidence = {
        "direct": _at_start_of_move(trial, 0, names),
        "swept": _at_start_of_move(trial, 1, names),
        "p_values": _p_values(trial, names),
        "false_alarm": false_alarm,
    }
    return replace(result, evidence=result.evidence | evidence)


def _at_start_of_move(trial: Trial, move: int, names: list[str]) -> dict[str, Floats]:
    """Each summary's value in every replicate."""
    no_rows = np.empty((0, len(trial.joint.names)))
    table = np.concatenate([no_rows, *(batch[move] for batch in trial.starts)])
    return {name: table[:, trial.joint.names.index(name)] for name in names}


def _p_values(trial: Trial, names: list[str]) -> dict[str, float]:
    """Two-sided and uncorrected, for each summary's level and spread. No verdict rests on them."""
    p_values = {}
    for kind, prefix in (Kind.LEVEL, ""), (Kind.SPREAD, "spread of "):
        for name in names:
            z = trial.look.z_score(kind, name) if trial.look else 0
            p_values[prefix + name] = 2 * ndtr(-abs(z))
    return p_values
