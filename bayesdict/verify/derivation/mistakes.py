"""Why someone's conditional is not the joint's, as far as the derived one shows."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, logit

from bayesdict.verify.derivation.integration import NotConjugate
from bayesdict.verify.derivation.search import Kind, find_family, slice_at
from bayesdict.verify.derivation.slices import NoFamily, Slice
from bayesdict.verify.derivation.table import number

LogDensity = Callable[[Any], float]
# Each change of variable, with the logarithm of its Jacobian.
CHANGES: dict[str, tuple[Callable, Callable]] = {
    "1/{}": (np.reciprocal, lambda x: -2 * np.log(x)),
    "ln {}": (np.log, lambda x: -np.log(x)),
    "exp({})": (np.exp, lambda x: x),
    "logit {}": (logit, lambda x: -np.log(x) - np.log1p(-x)),
    "expit({})": (expit, lambda x: log_expit(x) + log_expit(-x)),
    "{}²": (np.square, np.log),
    "√{}": (np.sqrt, lambda x: -np.log(x) / 2),
}


def explain(
    density: LogDensity, log_joint: Callable[..., Any], case: tuple, variable: str, index: tuple
) -> str:
    """A sentence or two on a conditional with this log-density, which failed here. Or none."""
    with suppress(ValueError, NotConjugate), np.errstate(all="ignore"):
        kind = Kind.of(variable, [case], len(index))
        joint = slice_at(log_joint, case, variable, index, kind)
        is_real = kind.seen is None and not (kind.is_simplex or kind.is_covariance)
        if is_real and (other := _other_variable(density, joint, variable)):
            return other
        findings = list(_compare(density, joint, kind, variable))
        if is_real and _lacks_jacobian(density, joint):
            findings.append("If you changed variables: the two differ by just a Jacobian.")
        return "\n".join(findings)
    return ""


def _matches(function: LogDensity, joint: Slice) -> bool:
    """Whether it differs from the joint by a constant, at values below the present one."""
    current = np.where(joint.current == 0, 0.5, joint.current)
    shares = np.random.default_rng(0).uniform(0.3, 1, (6, *current.shape))
    values = [value for value in shares * current if joint.is_possible(value)]
    with suppress(ArithmeticError, ValueError):
        gaps = np.array([function(value) - joint(value).sum() for value in values])
        return len(gaps) > 2 and bool(np.ptp(gaps) < 1e-7)
    return False


def _other_variable(density: LogDensity, joint: Slice, variable: str) -> str:
    for form, (change, log_jacobian) in CHANGES.items():
        other = form.format(variable)
        if _matches(lambda x, f=change, j=log_jacobian: density(f(x)) + np.sum(j(x)), joint):  # type: ignore[misc]
            return f"yours is the right conditional of {other}, and not of {variable}."
        if _matches(lambda x, f=change: density(f(x)), joint):  # type: ignore[misc]
            return (
                f"yours is stated for {other}. It is right if log_joint is a density of {other} "
                f"too; if that is one of {variable}, yours lacks the Jacobian."
            )
    return ""


def _lacks_jacobian(density: LogDensity, joint: Slice) -> bool:
    return any(
        _matches(lambda x, j=log_jacobian, s=sign: density(x) + s * np.sum(j(x)), joint)  # type: ignore[misc]
        for _, log_jacobian in CHANGES.values()
        for sign in (1, -1)
    )


def _compare(density: LogDensity, joint: Slice, kind: Kind, variable: str) -> Iterator[str]:
    try:
        right = find_family(joint, kind)
    except NoFamily as reason:
        yield f"{variable} has no standard family: {reason}."
        return
    usual = ", ".join(f"{name} {number(value)}" for name, value in right.parameters.items())
    theirs = None
    with suppress(NoFamily):
        own = Slice(density, joint.current)
        if own.is_possible(joint.current):
            theirs = find_family(own, kind)
    if theirs is None or theirs.family != right.family:
        yours = f", and yours is {theirs.family}" if theirs else ""
        yield f"the right conditional is {right.family}, with {usual}{yours}."
        return
    n_found = 0
    for name, parameter in right.sums.items():
        ours = parameter.total
        yours = theirs.sums[name].total
        if np.shape(ours) == np.shape(yours) and not _close(ours, yours):
            n_found += 1
            cause = _cause(parameter.parts, ours - yours, joint.names)
            yield f"the {name} is {number(ours)}, and yours is {number(yours)}{cause}."
    if not n_found:
        yield f"the right conditional is {right.family}, with {usual}."


def _cause(parts: np.ndarray, shortfall: Any, names: list[str]) -> str:
    """The one term that accounts for the shortfall, if there is one."""
    if len(names) == 1:
        return ""
    wordings = {1: "lack", -1: "count twice", 2: "have the wrong sign on", 0.5: "have only half of"}
    for multiple, wording in wordings.items():
        matching = [
            name
            for name, part in zip(names, parts, strict=True)
            if _close(multiple * part, shortfall)
        ]
        if matching:
            return f": you {wording} the term " + " or ".join(f"`{name}`" for name in matching)
    return ""


def _close(first: Any, second: Any) -> bool:
    return bool(
        np.allclose(first, second, rtol=1e-6, atol=1e-7 * np.nanmax(np.abs(first)), equal_nan=True)
    )
