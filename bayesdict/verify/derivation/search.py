"""Finding the family of one part of a variable, in one state."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayesdict.verify.derivation import arrays
from bayesdict.verify.derivation.discrete import fit_discrete
from bayesdict.verify.derivation.scalars import fit_real
from bayesdict.verify.derivation.slices import Fit, Slice
from bayesdict.verify.states import value_of, varying


class Kind(NamedTuple):
    """What the cases' values say of a variable, before the joint is asked."""

    seen: set[int] | None  #: The values of a flag, label or count. None if it is real.
    is_simplex: bool = False
    is_covariance: bool = False
    has_jacobian: bool = True  #: As for :func:`fit_real`.

    @classmethod
    def of(cls, variable: str, cases: Sequence[tuple], n_indices: int) -> "Kind":
        """One case may look like shares or a covariance by chance, so all must."""
        values = [value_of(case[0], variable) for case in cases]
        if any(value.dtype.kind not in "biuf" for value in values):
            raise ValueError(f"{variable} must be a number, or a rectangular array of numbers.")
        if any(value.ndim < n_indices for value in values):
            raise ValueError(f"{variable} has fewer axes than n_indices, which is {n_indices}.")
        if all(value.dtype.kind != "f" for value in values):
            return cls({int(each) for value in values for each in value.flat})
        parts = [value[index] for value in values for index in np.ndindex(value.shape[:n_indices])]
        parts = [part for part in parts if part.size > 1]
        is_simplex = bool(parts) and all(map(arrays.is_simplex, parts))
        return cls(None, is_simplex, bool(parts) and all(map(arrays.is_covariance, parts)))


def slice_at(
    log_joint: Callable[..., Any], case: tuple, variable: str, index: tuple[int, ...], kind: Kind
) -> Slice:
    """The joint as a function of one part of a variable."""
    current = value_of(case[0], variable)[index]
    if kind.seen is None:
        current = current.astype(float)
    joint = Slice(varying(log_joint, case, variable, index), current)
    if not joint.is_possible(current):
        raise ValueError(
            f"log_joint must be finite at each case, but is not where {variable} = {current}."
        )
    return joint


def find_family(joint: Slice, kind: Kind) -> Fit:
    """The fit of a slice. It raises :class:`NoFamily` if there is none."""
    fit_entry: Callable[[Slice], Fit] = partial(fit_real, has_jacobian=kind.has_jacobian)
    if kind.seen is not None:
        fit_entry = partial(fit_discrete, seen=kind.seen)
    if joint.current.ndim == 0:
        return fit_entry(joint)
    if joint.current.size > 1 and kind.is_simplex:
        return arrays.fit_dirichlet(joint)
    if joint.current.size > 1 and kind.is_covariance:
        return arrays.fit_wishart(joint)
    return arrays.fit_entries(joint, fit_entry)
