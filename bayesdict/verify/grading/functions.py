"""Grading the functions of a submission that has been loaded."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import deepcopy
from difflib import get_close_matches
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayesdict.verify.catalogue import MODEL_OF, blame, equation_of, reference_of
from bayesdict.verify.grading.answers import Outputs, is_a_draw, read_answer
from bayesdict.verify.grading.borrowing import BORROWS, watch
from bayesdict.verify.grading.finding import NAMES, SWEEP
from bayesdict.verify.grading.foreign import is_a_law
from bayesdict.verify.grading.hints import diagnose
from bayesdict.verify.grading.isolation import Lost, step
from bayesdict.verify.grading.loading import MODULE, describe_their_error
from bayesdict.verify.grading.sweeps import grade_their_sweep, model_of
from bayesdict.verify.grading.trials import Trial, trials_for
from bayesdict.verify.result import Result, plain

A_DRAW = "a draw in place of the distribution"
OVERFLOW = "an exponential overflows or vanishes; stay in logarithms"


class Question(NamedTuple):
    """A function that is asked for."""

    name: str
    equation: str
    reference: Callable  #: The right answer.
    trials: list[Trial]


class _Failure(Exception):
    """A call that gave no usable answer, with any evidence beyond its input."""

    def __init__(self, summary: str, hint: str = "", **evidence: Any) -> None:
        self.summary, self.hint, self.evidence = summary, hint, evidence


def grade_scope(
    scope: dict[str, Any],
    seed: int,
    required: Sequence[str],
    refuse_reference: bool,
    model: str | None = None,
) -> list[Result]:
    """Grade the required functions, or else all that have a documented name."""
    names = required or NAMES
    functions = {name: scope[name] for name in names if name in scope and name != SWEEP}
    written = {name: each for name, each in functions.items() if not _is_ours(name, each)}
    first: dict[str, Result] = {}

    def grade(name: str, function: Callable) -> Result:
        # A second try has our versions of its wrong helpers, which it may call even so.
        refuse = refuse_reference and (name not in first or BORROWS in first[name].summary)
        result = grade_function(name, function, seed, refuse)
        first.setdefault(name, result)
        return result

    results = blame(written, grade)
    if SWEEP in names and callable(scope.get(SWEEP)):  # A loop's counter often has this name.
        wrong = [each.name for each in results if not each]
        model = model or model_of([name for name in scope if callable(scope[name])])
        result = grade_their_sweep(scope[SWEEP], model, wrong, seed, refuse_reference)
        if required or result.summary != "not written yet":
            results.append(result)
    for name in functions:
        if name not in written:
            results.append(Result(name, "skipped", "imported from bayesdict", equation_of(name)))
    if required:
        found = {result.name: result for result in results}
        results = [_as_required(found.get(name, unwritten(name))) for name in names]
    for name, value in scope.items():
        is_theirs = getattr(value, "__module__", None) == MODULE and name not in NAMES
        if is_theirs and (near := get_close_matches(name, {*names} - {*scope, SWEEP}, 1, 0.85)):
            results.append(Result(name, "skipped", f"not a known name; did you mean {near[0]}?"))
    return results


def unwritten(name: str) -> Result:
    """The result for a required function that is not there."""
    equation = equation_of(name) if name in MODEL_OF else ""
    return Result(name, "fail", "required, but not found", equation)


def _as_required(result: Result) -> Result:
    if result.status != "skipped":
        return result
    return Result(result.name, "fail", f"required, but {result.summary}", result.equation)


def _is_ours(name: str, function: Any) -> bool:
    return function is reference_of(name) or function is getattr(MODEL_OF[name].compiled, name)


def grade_function(
    name: str, function: Callable, seed: int = 0, refuse_reference: bool = False
) -> Result:
    """Compare one function with ours of that name."""
    question = Question(name, equation_of(name), reference_of(name), trials_for(name, seed))
    return grade_question(question, function, refuse_reference)


@np.errstate(all="ignore")
def grade_question(
    question: Question, function: Callable, refuse_reference: bool = False
) -> Result:
    """Compare one function with the right answers, from the first input on."""
    result = _compare(question, function, refuse_reference)
    arguments = question.trials[0].arguments.values()
    if result or not any(isinstance(each, np.bool_) for each in arguments):
        return result

    # ``z is True`` needs Python's kind of truth value, and ``~z`` NumPy's. Either is right.
    def with_python_bools(*given: Any) -> Any:
        return function(*(bool(each) if isinstance(each, np.bool_) else each for each in given))

    return _compare(question, with_python_bools, refuse_reference) or result


def _compare(question: Question, function: Callable, refuse_reference: bool) -> Result:
    name, equation, _, trials = question
    ask = partial(_ask, name, function, refuse_reference)
    for trial in trials:
        evidence: dict[str, Any] = {"input": trial.arguments, "expected": trial.expected}
        try:
            got = ask(trial)
            if not (wrong := trial.wrong_in(got)):
                continue
            summary, evidence["got"] = f"wrong {' and '.join(wrong)}", got
            if trial.extreme:
                hint = "" if all(np.isfinite(got[key]).all() for key in wrong) else OVERFLOW
            else:
                hint = _hint(question, ask)
        except _Failure as failure:
            if isinstance(failure.__cause__, NotImplementedError) and trial is trials[0]:
                return Result(name, "skipped", "not written yet", equation)
            summary, hint, evidence = failure.summary, failure.hint, evidence | failure.evidence
        if trial.extreme:
            summary = f"right on ordinary inputs, but not {trial.extreme}: {summary}"
        if hint == A_DRAW:
            summary = f"{summary}: return the distribution, not a draw"
        return Result(name, "fail", summary, equation, evidence | ({"hint": hint} if hint else {}))
    return Result(name, "pass", f"right on {len(trials)} inputs", equation)


def _ask(name: str, function: Callable, refuse_reference: bool, trial: Trial) -> Outputs:
    """Their answer in one trial."""
    arguments = deepcopy(trial.arguments)
    watching: Any = watch("family" in arguments) if refuse_reference else nullcontext([])
    try:
        with step(name):
            with watching as borrowed:
                value = function(*arguments.values())
            if borrowed:
                raise _Failure(f"{BORROWS} {borrowed[0]}")
            try:
                return read_answer(name, value, trial.answer)
            except (TypeError, ValueError) as error:
                hint = A_DRAW if is_a_draw(value, trial.answer) else ""
                raise _Failure(str(error), hint, got=plain(value)) from None
    except _Failure:
        raise
    except Lost as lost:
        raise _Failure(str(lost)) from None
    except BaseException as error:
        filename = getattr(getattr(function, "__code__", None), "co_filename", "")
        hint = ""
        if "argument: 'rng'" in str(error) and is_a_law(trial.answer):
            hint = A_DRAW
        elif trial.extreme and (isinstance(error, ArithmeticError) or "math " in str(error)):
            hint = OVERFLOW
        raise _Failure(f"it raised {describe_their_error(error, filename)}", hint) from error


def _hint(question: Question, ask: Callable[[Trial], Outputs]) -> str:
    trials = [each for each in question.trials if not each.extreme]
    try:
        answers, again = list(map(ask, trials)), ask(trials[0])
    except _Failure:
        return ""  # Their code breaks on a larger input.
    varies = not all(np.array_equal(answers[0][key], again[key], equal_nan=True) for key in again)
    tosses = all(list(each) == ["log_odds"] and each["log_odds"] in (0, 1) for each in answers)
    if is_a_law(trials[0].answer) and (varies or tosses):
        return A_DRAW
    return diagnose(question.name, question.reference, trials, answers)
