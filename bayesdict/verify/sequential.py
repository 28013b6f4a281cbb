"""The sequential test under ``check_sampler`` and ``check_invariance``: when a trial may stop.

Effort is counted in replicates. A gross error ends a trial at once, borderline evidence doubles
its effort, and a pass counts only if a negative control fails.
"""

from contextlib import closing
from dataclasses import replace
from math import ceil
from typing import TypeVar

from numpy.random import Generator

from bayesdict.verify.joint import Data, Joint, State
from bayesdict.verify.result import Result
from bayesdict.verify.status_line import StatusLine
from bayesdict.verify.trial import FIRST_BATCH, Trial

AnyResult = TypeVar("AnyResult", bound=Result)
NO_POWER = "no summary depends enough on the data: a sampler that ignored them would pass too"
# Borderline evidence earns up to this many times the usual effort.
MOST_EFFORT = 8
MOST_BETWEEN_LOOKS = 2048
# Late in a trial, repeating the step would throw away more than it gains.
LAST_CHANCE_TO_REPEAT = 0.7


def run_until_decided(trial: Trial, effort: float, rng: Generator, may_repeat: bool = True) -> None:
    """Add replicates until the step fails, or has had this effort and is beyond suspicion.

    If ``may_repeat``, a step with small moves is repeated within each move.
    """
    spent = float(trial.n_replicates)
    goal = effort
    with closing(StatusLine()) as status:
        while not trial.has_failed:
            if spent >= goal:
                if goal == effort:
                    trial.planned_look = trial.look
                if not _is_borderline(trial, spent / effort):
                    return
                goal = 2 * spent
            elif may_repeat and trial.n_replicates and spent < LAST_CHANCE_TO_REPEAT * effort:
                if trial.repeats > 16 and not trial.changed:
                    return  # More repeats of a step that does nothing would show nothing.
                if trial.needs_longer_moves():
                    trial.lengthen_moves()
                    spent = 0  # The short moves could show little.
            # Repeats tell more than one call does, though less than as many replicates.
            worth = trial.repeats**0.4
            until_next_look = min(spent, goal - spent, MOST_BETWEEN_LOOKS)
            n_replicates = max(ceil(until_next_look / worth), FIRST_BATCH)
            trial.run(n_replicates, rng)
            spent += n_replicates * worth
            status.show(f"{trial.name}: {trial.n_replicates} replicates")


def _is_borderline(trial: Trial, multiple: float) -> bool:
    """Whether to go on, after this multiple of the usual effort.

    A true error's z grows as the root of the effort, so the bar may rise more slowly than that.
    """
    if trial.look is None or multiple >= MOST_EFFORT:
        return False
    return trial.fault is not None or trial.look.suspicion > multiple**0.25


def with_negative_control(
    result: AnyResult, joint: Joint, false_alarm: float, effort: int, rng: Generator
) -> AnyResult:
    """The result; but a pass is inconclusive if a step that ignores the data would pass too."""
    if not result or not joint.has_data:
        return result

    def draw_from_prior(state: State, data: Data, rng: Generator) -> State:
        return joint.draw(rng)[0]

    control = Trial("control", draw_from_prior, joint, false_alarm)
    while control.n_replicates < effort:
        control.run(max(control.n_replicates, FIRST_BATCH), rng)
        if control.has_failed:
            return result
    return replace(result, status="inconclusive", summary=NO_POWER)
