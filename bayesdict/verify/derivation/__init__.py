"""Deriving a conditional from a log joint, with no computer algebra.

In an exponential family the log-density is linear in a few statistics of the variable. So
``slices`` regresses the joint on them, for each family in ``scalars``, ``discrete`` and ``arrays``,
and ``search`` takes the one that is exact. ``table`` prints the result. ``mistakes`` compares it
with someone's own conditional, and ``integration`` uses it to integrate a variable out.
"""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesdict.core.checks import check_count
from bayesdict.verify.derivation.arrays import common_family
from bayesdict.verify.derivation.search import Kind, find_family, slice_at
from bayesdict.verify.derivation.slices import Fit, NoFamily
from bayesdict.verify.derivation.table import describe_fit
from bayesdict.verify.states import value_of

MOST_CASES = 1000
# Fits are made at this many places, or until they have covered this many entries.
MOST_PLACES = 12
MOST_ENTRIES = 16

Place = tuple[tuple, tuple[int, ...]]  # A case, and an index.


class Conditional:
    """A derived distribution. Each of its ``parameters`` is an attribute too, such as ``rate``."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self.family: str = fit.family
        self.parameters: dict[str, Any] = dict(fit.parameters)
        vars(self).update(self.parameters)

    def logpdf(self, value: Any) -> float:
        """The log-density, or for a whole number the log-probability."""
        return float(self._fit.logpdf(value))

    def draw(self, rng: Generator) -> Any:
        """One draw."""
        return self._fit.draw(rng)

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value}" for name, value in self.parameters.items())
        return f"{self.family}({listed})"


class Derivation:
    """What :func:`derive` found. Print it for the derivation, and call it for a conditional.

    It takes the arguments of ``log_joint``, followed by any indices.
    """

    def __init__(
        self,
        family: str | None,
        variable: str,
        text: str,
        log_joint: Callable[..., Any],
        kind: Kind,
        n_indices: int,
    ) -> None:
        self.family = family
        self.variable = variable
        self._text = text
        self._log_joint = log_joint
        self._kind = kind
        self._n_indices = n_indices

    def __call__(self, *arguments: Any) -> Conditional:
        if self.family is None:
            raise ValueError(self._text)
        n_given = len(arguments) - self._n_indices
        case = arguments[:n_given]
        kind = self._kind
        if kind.seen is not None:
            kind = kind._replace(
                seen=kind.seen | set(map(int, value_of(case[0], self.variable).flat))
            )
        joint = slice_at(self._log_joint, case, self.variable, arguments[n_given:], kind)
        try:
            return Conditional(find_family(joint, kind))
        except NoFamily as reason:
            raise ValueError(
                f"In this state {self.variable} has no standard family: {reason}."
            ) from None

    def __str__(self) -> str:
        return self._text

    __repr__ = __str__


def derive(
    log_joint: Callable[..., Any], variable: str, cases: Iterable[tuple], n_indices: int = 0
) -> Derivation:
    """Find a variable's full conditional from the log joint alone: see :doc:`/verify/derive`.

    A family is accepted only if the joint has its form to rounding error, at points that it was not
    fitted to, in each of several cases.

    Parameters
    ----------
    log_joint : callable
        Called as ``log_joint(*case)``. It returns a number, or a dict of named terms. With terms,
        the derivation says what each adds to each parameter, or which one breaks conjugacy.
    variable : str
        The attribute or key of the state to derive the conditional of.
    cases : iterable of tuples
        Each begins with a state. Small ones are quickest.
    n_indices : int
        How many indices pick the part of the variable that is drawn at once.

    Examples
    --------
    >>> import numpy as np
    >>> from bayesdict.verify import derive
    >>> def log_joint(state, y):
    ...     v = state["v"]
    ...     return -3 * np.log(v) - 1 / v - np.sum(np.log(v) + y**2 / v) / 2
    >>> found = derive(log_joint, "v", [({"v": 0.5}, np.array([1.0, -2.0]))])
    >>> law = found({"v": 1.0}, np.array([2.0, 2.0, 0.0, 0.0]))
    >>> print(found.family, round(law.shape, 6), round(law.rate, 6))
    inverse gamma 4.0 5.0
    """
    check_count("n_indices", n_indices, 0)
    cases = list(islice(cases, MOST_CASES))
    if not cases or not all(isinstance(case, tuple) and case for case in cases):
        raise ValueError("cases must hold tuples that begin with a state, such as [(state, data)].")
    kind = Kind.of(variable, cases, n_indices)
    places = _places(variable, cases, n_indices)

    def fits(kind: Kind) -> list[tuple[Fit, list[str]]]:
        joints = [slice_at(log_joint, case, variable, index, kind) for case, index in places]
        return [(find_family(joint, kind), joint.names) for joint in joints]

    try:
        try:
            found = fits(kind)
        except NoFamily:
            # Held as a logarithm or a logit, it may have an integral only without the Jacobian.
            kind = kind._replace(has_jacobian=False)
            found = fits(kind)
        family = common_family([fit.family for fit, _ in found])
    except NoFamily as reason:
        text = f"{variable} has no standard family: {reason}."
        return Derivation(None, variable, text, log_joint, kind, n_indices)
    shown = next(j for j, (fit, _) in enumerate(found) if fit.family == family)
    text = describe_fit(*found[shown], variable, places[shown][1], kind.has_jacobian)
    return Derivation(family, variable, text, log_joint, kind, n_indices)


def _places(variable: str, cases: list[tuple], n_indices: int) -> list[Place]:
    """The last case, which is usually the richest, and then others at random."""
    places = [
        (case, index)
        for case in cases
        for index in np.ndindex(value_of(case[0], variable).shape[:n_indices])
    ]
    if not places:
        raise ValueError(f"{variable} is empty in every case.")
    others = np.random.default_rng(0).permutation(len(places) - 1)
    chosen: list[Place] = []
    n_entries = 0
    for case, index in [places[-1], *(places[j] for j in others[: MOST_PLACES - 1])]:
        if n_entries < MOST_ENTRIES or len(chosen) < 2:
            chosen.append((case, index))
            n_entries += value_of(case[0], variable)[index].size
    return chosen
