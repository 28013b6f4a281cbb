"""Exact checks of one step: no sampling, so no false alarms."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from bayesdict.core.arrays import Floats
from bayesdict.verify import supports
from bayesdict.verify.derivation.integration import integrating
from bayesdict.verify.derivation.mistakes import explain
from bayesdict.verify.result import Result, describe_error
from bayesdict.verify.sampling import seeded
from bayesdict.verify.states import summed, value_of, varying
from bayesdict.verify.supports import Probe, nearby_values

# Anything with a ``logpdf`` or a ``logpmf``, and perhaps with an ``rvs`` or a ``draw``.
Law: TypeAlias = Any
# Two log-densities near 1000 each carry rounding of about 1e-13; a mistake is far larger.
TOLERANCE = 1e-8


def agree(got: ArrayLike, expected: ArrayLike) -> bool:
    """Equal but for rounding. NaN agrees with nothing."""
    return bool(np.allclose(got, expected, rtol=TOLERANCE, atol=TOLERANCE))


def log_ratios(
    law: Law, log_joint: Callable[[Any], float], values: Sequence[Any]
) -> tuple[Floats, Floats]:
    """How the law's log-density and the joint's change from each value to the next."""
    got = [_log_density(law, value) for value in values]
    return np.diff(got), np.diff([log_joint(value) for value in values])


def _log_density(law: Law, value: Any) -> float:
    if not hasattr(law, "logpmf"):
        return float(np.sum(law.logpdf(value)))
    # SciPy's current classes have both methods, and a continuous one's logpmf is always −∞.
    log_mass = float(np.sum(law.logpmf(value)))
    if log_mass == -np.inf and hasattr(law, "logpdf"):
        return float(np.sum(law.logpdf(value)))
    return log_mass


def check_conditional(
    log_joint: Callable[..., Any],
    conditional: Callable[..., Law],
    variable: str,
    cases: Iterable[tuple],
    n_indices: int = 0,
    values: Callable[[np.ndarray, Generator], Sequence[Any]] = nearby_values,
    seed: int = 0,
    *,
    integrated_out: str | Sequence[str] = (),
) -> Result:
    """Check a conditional against a joint density, for any model.

    A conditional is the joint as a function of one variable, up to a constant. So between two
    values of that variable, the two log-densities must change by the same amount.

    Parameters
    ----------
    log_joint : callable
        Called as ``log_joint(*case)``. It returns a number, or a dict of named terms, which lets
        a failure name the term that the conditional lacks.
    conditional : callable
        Called as ``conditional(*case, *index)``. It returns anything with a ``logpdf`` or
        ``logpmf``, such as a SciPy distribution.
    variable : str
        The attribute or key of the state that the conditional is for.
    cases : iterable of tuples
        Each begins with a state. Put the smallest first, as :func:`jbdc_cases` does.
    n_indices : int
        How many indices pick the part of the variable that is drawn at once. All are tried.
    values : callable, optional
        Called with the part's present value and a generator; returns two or more to compare. By
        default they are the conditional's own draws, and others that suit the variable: both signs,
        every label and a new one, a simplex, or positive-definite matrices.
    seed : int
        For those values.
    integrated_out : str or sequence of str
        For a collapsed step, the variables to integrate out of the joint. Each must be conjugate.
        Of one that is indexed like ``variable``, only the part at the same index is taken.

    Returns
    -------
    Result
        On failure its evidence holds the first failing ``input``, and the ``expected`` and ``got``
        changes in log-density. Its ``hint`` compares the conditional with :func:`derive`'s.
    """
    cases = list(cases)
    joint_at = integrating(log_joint, integrated_out, variable, cases, n_indices)
    n_cases = n_checked = 0
    with seeded(seed) as rng:
        for case in cases:
            n_cases += 1
            for index in np.ndindex(value_of(case[0], variable).shape[:n_indices]):
                given = {"state": case[0], "context": list(case[1:]), "index": index}
                try:
                    law = conditional(deepcopy(case[0]), *case[1:], *index)
                    drawn = supports.draws_of(law, value_of(case[0], variable)[index].shape, rng)
                except Exception as error:
                    summary = f"it raised {describe_error(error)}"
                    return Result(variable, "fail", summary, evidence={"input": given})
                joint = joint_at(index)
                probes = _probes(law, drawn, summed(joint), case, variable, index, values, rng)
                if (failure := _compare(variable, probes, given)) is not None:
                    density = partial(_log_density, law)
                    if hint := explain(density, joint, case, variable, index):
                        failure.evidence["hint"] = hint
                    return failure
                possible = {str(probe.value) for probe in probes if np.isfinite(probe.joint)}
                if len(possible) > 1:
                    n_checked += 1
    if n_cases == 0:
        raise ValueError("There were no cases to check; a generator can be used only once.")
    if n_checked == 0:
        return Result(variable, "inconclusive", "no case allows two values, so none was compared")
    return Result(variable, "pass", f"its log-ratios equal the joint's at {n_checked} places")


def _probes(
    law: Law,
    drawn: list[np.ndarray],
    log_joint: Callable,
    case: tuple,
    variable: str,
    index: tuple[int, ...],
    values: Callable,
    rng: Generator,
) -> list[Probe]:
    """Values for this part of the variable, with their log-densities under law and joint."""
    if not (hasattr(law, "logpdf") or hasattr(law, "logpmf")):
        raise ValueError(
            f"The conditional of {variable} returned {type(law).__name__}. Return the "
            "distribution, not a draw: anything with a logpdf or logpmf. For steps that only draw, "
            "use check_sampler."
        )
    array = value_of(case[0], variable)
    current = np.asarray(array[index])
    strict_joint = varying(log_joint, case, variable, index)
    joint = _or_impossible(strict_joint)
    density = _or_impossible(partial(_log_density, law))
    values_are_given = values is not nearby_values
    if values_are_given:
        probes = [Probe(each, density(each), joint(each)) for each in values(current, rng)]
    elif _is_discrete(law, drawn, array):
        probes = supports.discrete_probes(array, current, drawn, density, joint)
        is_one_of_many_labels = current.ndim == 0 and array.size > 1 and array.dtype.kind in "iu"
        if is_one_of_many_labels:
            # If other numbers for the same clusters change nothing, the labels are only names.
            joint_of_labels = _or_impossible(varying(log_joint, case, variable))
            relabelled = joint_of_labels(array + array.max() + 2)
            if np.isfinite(relabelled) and agree(relabelled, joint(current)):
                others = np.delete(array, np.ravel_multi_index(index, array.shape))
                probes = supports.with_one_new_label(probes, others, density, joint)
    else:
        probes = supports.continuous_probes(current, drawn, density, joint, rng)
    n_possible = sum(np.isfinite(probe.joint) for probe in probes)
    n_needed = max(len(probes), 2) if values_are_given else 1
    if n_possible < n_needed:
        strict_joint(current)  # If it raises, its own error says the most.
        raise ValueError(
            f"The joint must be finite at two or more values of {variable}; tried "
            f"{[each.value for each in probes]}. Pass a values function that stays in its support."
        )
    return probes


def _is_discrete(law: Law, drawn: list[np.ndarray], array: np.ndarray) -> bool:
    if drawn:
        return all(np.all(draw % 1 == 0) for draw in drawn)
    return array.dtype.kind in "biu" or not hasattr(law, "logpdf")


def _or_impossible(log_density: Callable[[Any], float]) -> supports.LogDensity:
    """A density may refuse a value outside its support in any of these ways."""

    def lenient(value: Any) -> float:
        try:
            found = float(log_density(value))
        except (ArithmeticError, AssertionError, LookupError, ValueError):
            return -np.inf
        return found if np.isfinite(found) else -np.inf

    return lenient


def _compare(variable: str, probes: list[Probe], given: dict) -> Result | None:
    """The failure that these values show, if any."""
    law = np.array([probe.law for probe in probes])
    joint = np.array([probe.joint for probe in probes])
    in_law = np.isfinite(law)
    # A law that works with probabilities underflows where the joint is this small.
    underflows = ~in_law & (joint <= joint.max() - 700)
    in_joint = np.isfinite(joint) & ~underflows
    if np.any(in_law != in_joint):
        summary = "its support is not the joint's: at these values just one of the two is finite"
        shown = in_law != in_joint
        got = law[shown]
        expected = joint[shown]
    else:
        summary = "its log-ratios are not the joint's"
        shown = in_law
        got = np.diff(law[shown])
        expected = np.diff(joint[shown])
        rounding = TOLERANCE + 1e-13 * np.abs(joint[shown]).max()
        if np.allclose(got, expected, rtol=TOLERANCE, atol=rounding):
            return None
    values = [probes[j].value for j in np.flatnonzero(shown)]
    evidence = {"input": given | {"values": values}, "expected": expected, "got": got}
    return Result(variable, "fail", summary, evidence=evidence)
