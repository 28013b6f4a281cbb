"""Integrating a conjugate variable out of a log joint."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from bayesdict.verify.derivation.search import Kind, find_family, slice_at
from bayesdict.verify.derivation.slices import NoFamily
from bayesdict.verify.states import summed, value_of

LogJoint = Callable[..., Any]


class NotConjugate(Exception):
    """Not a ValueError, which the checks would take for an impossible value."""


def integrating(
    log_joint: LogJoint,
    names: str | Sequence[str],
    variable: str,
    cases: Sequence[tuple],
    n_indices: int,
) -> Callable[[tuple[int, ...]], LogJoint]:
    """For each index of ``variable``, the log joint with the named variables integrated out."""
    plans = []
    for name in [names] if isinstance(names, str) else names:
        is_alike = all(
            value_of(case[0], name).shape[:n_indices]
            == value_of(case[0], variable).shape[:n_indices]
            for case in cases
        )
        depth = n_indices if is_alike else 0
        plans.append((name, depth, Kind.of(name, cases, depth)))

    def joint_at(index: tuple[int, ...]) -> LogJoint:
        joint = log_joint
        for name, depth, kind in plans:
            joint = partial(_marginal, summed(joint), name, index[:depth], kind)
        return joint

    return joint_at


def _marginal(log_joint: LogJoint, name: str, index: tuple, kind: Kind, *case: Any) -> float:
    """By Bayes' rule, p(rest) = p(rest, v) / p(v | rest) at any v. A typical one rounds least."""
    joint = slice_at(log_joint, case, name, index, kind)
    try:
        fit = find_family(joint, kind)
    except NoFamily as reason:
        raise NotConjugate(f"{name} cannot be integrated out: {reason}.") from None
    typical = fit.draw(np.random.default_rng(0))
    return float(joint(typical).sum() - fit.logpdf(typical))
