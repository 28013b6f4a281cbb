"""The joint as a function of one variable, and the test that it is linear in some statistics."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesdict.core.arrays import Flags, Floats
from bayesdict.verify.states import terms_of

# A joint's rounding error, as a share of the sizes of its terms. It allows for long sums.
ROUNDING = 1e-11
# A joint that multiplies probabilities gives 0 this far below its peak.
UNDERFLOW = 600


class Slice:
    """A log joint's terms at any value of one variable. At an impossible value all are −∞."""

    def __init__(self, log_joint: Callable[[Any], Any], current: Any) -> None:
        self.log_joint = log_joint
        self.current = np.asarray(current)
        with np.errstate(all="ignore"):
            self.names = list(terms_of(log_joint(current)))  # Its own error says the most.
        self._known: dict[bytes, Floats] = {}
        self.possible: list[Any] = []  #: The values tried so far at which the joint is finite.

    def __call__(self, value: Any) -> Floats:
        key = np.asarray(value, dtype=float).tobytes()
        if key not in self._known:
            self._known[key] = self._evaluate(value)
            if np.isfinite(self._known[key][0]):
                self.possible.append(value)
        return self._known[key]

    def is_possible(self, value: Any) -> bool:
        """Whether the joint is finite there."""
        return bool(np.isfinite(self(value)[0]))

    def through(self, change: Callable[[Any], Any], current: Any) -> "Slice":
        """The slice in another variable, which ``change`` turns into this one."""
        return Slice(lambda value: self.log_joint(change(value)), current)

    def entry(self, index: tuple[int, ...]) -> "Slice":
        """The slice in one entry of an array, with the others as they are."""

        def with_entry(value: Any) -> Any:
            array = self.current.astype(np.result_type(self.current, value))
            array[index] = value
            return array

        return self.through(with_entry, self.current[index])

    def _evaluate(self, value: Any) -> Floats:
        impossible = np.full(len(self.names), -np.inf)
        try:
            with np.errstate(all="ignore"):
                found = terms_of(self.log_joint(value))
        except (ArithmeticError, AssertionError, LookupError, ValueError):
            return impossible
        if found.keys() - self.names:
            raise ValueError(f"log_joint must always name the same terms; got {list(found)}.")
        terms = np.array([found.get(name, 0.0) for name in self.names])
        return terms if np.isfinite(terms).all() else impossible


class Regression(NamedTuple):
    """Each term as a constant plus multiples of the statistics."""

    coefficients: Floats  #: Terms × statistics.
    is_exact: bool  #: Whether the sum of the terms is so, to rounding, at the fresh points.
    term_is_exact: Flags
    term_varies: Flags


def regress(joint: Slice, points: Sequence[Any], statistics: Floats, n_fitted: int) -> Regression:
    """Fit the terms at the first ``n_fitted`` points, and test the fit at the rest."""
    terms = np.array([joint(point) for point in points])
    design = np.column_stack([np.ones(len(points)), statistics])
    is_possible = np.isfinite(terms[:, 0])
    is_first = np.arange(len(points)) < n_fitted
    totals = terms.sum(axis=1)
    # Next to the values that underflow, those that nearly do have lost their digits.
    is_used = is_possible & (is_possible.all() | (totals > totals.max() - UNDERFLOW))
    fitted = is_used & is_first
    fresh = is_used & ~is_first
    n_terms = len(joint.names)
    if fitted.sum() < design.shape[1] or fresh.sum() < 3:
        nothing = np.zeros(n_terms, dtype=bool)
        return Regression(np.zeros((n_terms, statistics.shape[1])), False, nothing, nothing)

    # Each point counts by how exactly it is known.
    sizes = 1 + np.abs(terms[is_used]).sum(axis=1)
    errors = np.zeros(len(points))
    errors[is_used] = ROUNDING * (sizes + sizes.min())
    weighted = design[fitted] / errors[fitted, None]
    lengths = np.linalg.norm(weighted, axis=0).clip(1e-300)
    solver = np.linalg.pinv(weighted / lengths, rcond=1e-14) / lengths[:, None]
    coefficients = solver @ (terms[fitted] / errors[fitted, None])

    # A fresh point has its own error, and what the fit carries over from the others.
    allowed = errors[fresh] + np.linalg.norm(design[fresh] @ solver, axis=1)
    residuals = terms[fresh] - design[fresh] @ coefficients
    predicted = design @ coefficients.sum(axis=1)
    only_underflows = np.all(predicted[~is_possible] < totals.max() - UNDERFLOW)
    is_exact = only_underflows and np.all(np.abs(residuals.sum(axis=1)) <= allowed)
    term_is_exact = np.all(np.abs(residuals) <= allowed[:, None], axis=0)
    # Too small a part to be told from rounding is no part.
    term_varies = np.ptp(terms[is_used], axis=0) > errors[is_used].min()
    is_clear = np.abs(coefficients) > np.linalg.norm(solver, axis=1)[:, None] / 100
    coefficients = np.where(is_clear & term_varies, coefficients, 0)
    return Regression(coefficients[1:].T, bool(is_exact), term_is_exact, term_varies)


class Sum(NamedTuple):
    """A parameter to which each term adds."""

    parts: Floats  #: One for each term, along the first axis.
    offset: float = 0.0  #: What the family itself adds, as a Gamma's shape is its exponent plus 1.

    @property
    def total(self) -> Any:
        """The parameter."""
        return self.parts.sum(axis=0) + self.offset


class Fit(NamedTuple):
    """A family that a slice belongs to."""

    family: str
    sums: Mapping[str, Sum]
    parameters: Mapping[str, Any]  #: The usual ones.
    logpdf: Callable[[Any], float]
    draw: Callable[[np.random.Generator], Any]
    scale: str = ""  #: "log" or "logit", if the variable is held as that of the family's.


def from_scipy(family: str, sums: Mapping[str, Sum], frozen: Any, **parameters: Any) -> Fit:
    """The fit whose density and draws are those of a frozen SciPy distribution."""
    log_density = frozen.logpmf if hasattr(frozen, "logpmf") else frozen.logpdf
    return Fit(
        family,
        sums,
        parameters,
        lambda value: float(log_density(value)),
        lambda rng: frozen.rvs(random_state=rng),
    )


class NoFamily(Exception):
    """No standard family fits. The message says why, as far as the terms show."""


def blame(joint: Slice, tried: list[Regression]) -> str:
    """Blame the terms that are left over by the family that takes most of the others."""
    if any(each.is_exact for each in tried):
        return (
            "its terms are conjugate, but their product has no finite integral, or has bounds that "
            "only a normal or a gamma may have here"
        )
    best = max(tried, key=lambda each: np.sum(each.term_is_exact & each.term_varies))
    names = np.array(joint.names)
    breakers = names[best.term_varies & ~best.term_is_exact]
    if len(names) == 1:
        return "to see which term breaks conjugacy, let log_joint return a dict of several terms"
    if not len(breakers):
        return "its support is not one interval"
    listed = " and ".join(f"`{name}`" for name in breakers)
    return f"conjugacy is broken by {listed}"
