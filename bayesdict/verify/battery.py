"""Grading a whole sweep with its own random numbers: a Python function, or files of states."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesdict.core.threads import serial_blas
from bayesdict.verify.examination import Examination
from bayesdict.verify.fields import next_state
from bayesdict.verify.joint import Data, Joint, State, Step
from bayesdict.verify.models import Battery, Model
from bayesdict.verify.report import Report
from bayesdict.verify.result import Result, plain
from bayesdict.verify.sampler import USUAL_EFFORT, check_sampler
from bayesdict.verify.sampling import fresh_noise, seeded
from bayesdict.verify.trial import LARGEST_BATCH, Trial
from bayesdict.verify.verdicts import report_on

FALSE_ALARM = 1e-4
# The problems are sensitive, so half the usual replicates will do. A file gets no more later.
EFFORT = 2048
N_CASES = 4000


def as_step(sweep: Callable, prior: object) -> Step:
    """``sweep(state, data, prior, rng)``, or one whose fourth parameter is our keyed ``noise``."""
    is_keyed = list(inspect.signature(sweep).parameters)[3:4] == ["noise"]

    def step(state: State, data: Data, rng: Generator) -> State | None:
        return sweep(state, data, prior, fresh_noise(rng) if is_keyed else rng)

    return step


def battery_for(sweep: Callable, model: Model) -> str:
    """The name of the model's battery for the scheme that the sweep follows."""
    *special, general = model.batteries
    for name in special:
        if _follows_scheme(sweep, model.batteries[name]):
            return name
    return general


def _follows_scheme(sweep: Callable, battery: Battery) -> bool:
    """Whether no state that it returns is foreign to the battery's scheme."""
    problem = next(iter(battery.problems.values()))
    step = as_step(sweep, problem.prior)
    # A sweep that raises fails any battery, whose check will report the error.
    with seeded(0) as rng, suppress(Exception):
        for _ in range(20):
            state, data = problem.simulate(rng)
            swept = next_state(state, step(state, data, rng))
            if not battery.suits(swept):
                return False
    return True


def check_battery(battery: Battery, sweep: Callable, seed: int = 0) -> Iterator[Result]:
    """:func:`check_sampler` on each problem."""
    for name, (prior, simulate, summaries) in battery.problems.items():
        steps = {"sweep": as_step(sweep, prior)}
        level = FALSE_ALARM / len(battery.problems)
        effort = EFFORT / USUAL_EFFORT
        with serial_blas():
            report = check_sampler(simulate, steps, None, summaries, level, seed, effort=effort)
        yield _verdict(name, report, battery)


def grade_sweep(sweep: Callable, model: Model, seed: int = 0) -> Result:
    """One result for a function named ``sweep``: the first problem that it does not pass."""
    name = battery_for(sweep, model)
    battery = model.batteries[name]
    shifts = []
    for result in check_battery(battery, sweep, seed):
        if not result:
            return replace(result, name="sweep", summary=f"{name}, {result.name}: {result.summary}")
        shifts.append(result.evidence["visible_shift"])
    summary = f"{name}: a shift of {max(shifts):.2g} sd would have shown on {len(shifts)} problems"
    return Result("sweep", "pass", summary, battery.equation)


def _verdict(name: str, report: Report, battery: Battery) -> Result:
    """A sweep must also draw every unknown, which invariance does not ask."""
    result = replace(report.steps["sweep"], name=name, equation=battery.equation)
    if result.status == "fail":
        return result
    if unmoved := report.evidence["unmoved"]:
        return replace(result, status="fail", summary=f"it never changed {', '.join(unmoved)}")
    if result and not report:
        return replace(result, status="fail", summary=report.summary)
    return result


def make_cases(battery: Battery, seed: int) -> dict[str, Any]:
    """Each problem's prior and exact draws, as plain lists and dicts."""
    with seeded(seed) as rng:
        return {
            name: {
                "prior": plain(problem.prior),
                "cases": [
                    plain(dict(zip(("state", "data"), problem.simulate(rng), strict=True)))
                    for _ in range(N_CASES)
                ],
            }
            for name, problem in battery.problems.items()
        }


def grade_states(battery: Battery, name: str, cases: list, answers: Any) -> Result:
    """Grade the state after a ``first`` and a ``second`` sweep from each of a problem's cases."""
    if not isinstance(answers, list) or len(answers) != len(cases):
        count = len(answers) if isinstance(answers, list) else 0
        return Result(name, "fail", f"{count} results for {len(cases)} cases", battery.equation)
    problem = battery.problems[name]
    replicates = []
    with seeded(0) as rng:
        joint = Joint(problem.simulate, rng, problem.summaries)
        state, data = problem.simulate(rng)
        for number, (case, answer) in enumerate(zip(cases, answers, strict=True), start=1):
            try:
                given = _like(data, case["data"])
                states = [_like(state, case["state"])]
                states += [_like(state, _part(answer, key)) for key in ("first", "second")]
                for each in states:
                    each.check(given)
            except (TypeError, ValueError) as error:
                return Result(name, "fail", f"case {number}: {error}", battery.equation)
            start, first, second = (joint.snapshot(each, given) for each in states)
            replicates.append([start, first, first, second])
        trial = Trial("sweep", lambda *_: None, joint, FALSE_ALARM / len(battery.problems))
        for first_case in range(0, len(replicates), LARGEST_BATCH):
            trial.add(replicates[first_case : first_case + LARGEST_BATCH])
        trial.take_look()
        examination = Examination({}, joint, trial.false_alarm, len(replicates))
        examination.trials["sweep"] = trial
        return _verdict(name, report_on(examination), battery)


def _part(record: Any, key: str) -> Any:
    if not isinstance(record, dict) or key not in record:
        raise ValueError(f"{key} is missing")
    return record[key]


def _like(example: Any, record: Any) -> Any:
    """A state or data from a file, in which arrays have lost their types and axes of length 1."""
    built = copy(example)
    for name, usual in vars(example).items():
        if isinstance(usual, np.ndarray | float):
            numbers, usual = np.array(_part(record, name), float), np.asarray(usual)
            row, got = ([n for n in x if n > 1] for x in (usual.shape[1:], numbers.shape))
            if row not in (got, got[1:]):
                raise ValueError(f"{name} has the shape {numbers.shape}, unlike {usual.shape}")
            numbers = numbers.reshape((-1, *usual.shape[1:]) if usual.ndim else ())
            if not np.array_equal(numbers.astype(usual.dtype), numbers):
                raise ValueError(f"{name} holds {numbers.ravel()}, where {usual.dtype} is due")
            setattr(built, name, np.array(numbers, usual.dtype, order="C")[()])
    return built
