"""Grading a submission's whole ``sweep``: the battery's statistics, under the rules of marking."""

import inspect
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from functools import partial, wraps
from itertools import count
from pkgutil import resolve_name
from typing import Any

from bayesdict.verify.battery import grade_sweep
from bayesdict.verify.catalogue import MODELS, excuse
from bayesdict.verify.grading.borrowing import BORROWS, COMPILED_SWEEPS, REFERENCES, watch
from bayesdict.verify.grading.finding import SWEEP
from bayesdict.verify.grading.isolation import Lost, step, time_limit
from bayesdict.verify.grading.loading import describe_their_error
from bayesdict.verify.result import Result

# All its calls together have this many times the limit of one. A right sweep in plain Python needs
# minutes, and a busy machine must not cost it the mark.
ALLOWANCE = 360
# Watching for our own functions doubles the time of a call.
N_WATCHED = 100


class _Stop(BaseException):
    """Ends the check with a status and a summary. It passes the battery's own handlers."""


def model_of(functions: Collection[str]) -> str:
    """The model that most of these functions belong to, among those with a sweep; else JBDC."""
    counts = {
        name: len(model.identities.keys() & functions)
        for name, model in MODELS.items()
        if model.batteries
    }
    return max(counts, key=lambda name: (counts[name], name == "jbdc"))


def grade_their_sweep(
    sweep: Callable, model: str, wrong: Sequence[str], seed: int, refuse_reference: bool
) -> Result:
    """Grade it. If it fails only through functions that are graded ``wrong``, it is not blamed."""
    if any(sweep is getattr(resolve_name(m), SWEEP, None) for m in {*REFERENCES, *COMPILED_SWEEPS}):
        return Result(SWEEP, "skipped", "imported from bayesdict")
    try:
        inspect.signature(sweep).bind(*range(4))
    except (TypeError, ValueError):
        return Result(SWEEP, "skipped", "it does not take (state, data, prior, rng)")
    if not MODELS[model].batteries:
        return Result(SWEEP, "skipped", f"no sweep of {model} can be graded")
    result = _checked(sweep, model, seed, refuse_reference)
    if result or result.evidence.get("stopped"):
        return result
    again = partial(_checked, sweep, model, seed, refuse_reference=False)
    return excuse(sweep, wrong, again) or result


def _checked(sweep: Callable, model: str, seed: int, refuse_reference: bool) -> Result:
    calls = count()
    seconds = ALLOWANCE * time_limit()
    end = time.monotonic() + seconds

    @wraps(sweep)
    def guarded(*arguments: Any) -> Any:
        if time.monotonic() > end:
            raise _Stop("fail", f"too slow: its check was not over within {seconds:g} seconds")
        number = next(calls)
        watching: Any = watch() if refuse_reference and number < N_WATCHED else nullcontext([])
        try:
            with step(SWEEP), watching as borrowed:
                value = sweep(*arguments)
        except NotImplementedError:
            if number == 0:
                raise _Stop("skipped", "not written yet") from None
            raise
        except (Lost, SystemExit, KeyboardInterrupt) as error:
            raise _Stop("fail", describe_their_error(error)) from None
        if borrowed:
            raise _Stop("fail", f"{BORROWS} {borrowed[0]}")
        return value

    try:
        return grade_sweep(guarded, MODELS[model], seed)
    except _Stop as stop:
        status, summary = stop.args
        return Result(SWEEP, status, summary, evidence={"stopped": True})
    except Exception as error:
        return Result(SWEEP, "fail", f"it could not be checked: {describe_their_error(error)}")
