"""One M2DPM fit: rounds of the three steps until the objective stops falling."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.build import steps_of
from bayesdict.core.checks import as_indices, check_count, check_not_negative
from bayesdict.core.progress import check_interrupt
from bayesdict.core.threads import serial_blas
from bayesdict.isvm.model import Data
from bayesdict.isvm.start import blank_parameters
from bayesdict.isvm.wide import Span
from bayesdict.m2dpm.model import Settings, State, objective

# A round's cost is linear in the columns anyway, so with more rows finding their span costs more.
MOST_ROWS_FOR_SPAN = 500


class Fit(NamedTuple):
    """The result of :func:`minimise`."""

    state: State  #: The local optimum.
    objectives: Floats  #: J after each round.


def minimise(
    data: Data,
    settings: Settings,
    start: ArrayLike | None = None,
    backend: str = "cython",
    max_iter: int = 50,
    tol: float = 1e-4,
    *,
    reassign: bool = True,
) -> Fit:
    """Repeat :eq:`m2dpm-round` until J falls by less than the share ``tol``.

    ``start`` gives each row's first cluster; the default is one cluster. The data are used as they
    are, so for a family other than the Gaussian they must lie strictly inside its range. With
    ``reassign=False`` every row stays in its first cluster.
    """
    check_not_negative("tol", tol)
    max_iter = check_count("max_iter", max_iter, 1)
    steps = steps_of("m2dpm.descent", backend)
    settings.family.check_fits(data.X.shape[1], 1)
    settings.family.check_inside(data.X)
    n = len(data.X)
    z: Integers = np.zeros(n, dtype=np.intp)
    if start is not None:
        _, z = np.unique(as_indices("start", start, n, n), return_inverse=True)
    objectives: list[float] = []
    with serial_blas():
        # With fewer rows than columns, the weights lie in the span of the rows.
        span = Span(data.U, data.n_scores, n <= MOST_ROWS_FOR_SPAN)
        data = data._with_features(span.rows)
        mu, eta = blank_parameters(z, data, settings.family)
        state = State(z, mu, eta, duals=np.zeros((n, data.n_classes)))
        for _ in range(max_iter):
            check_interrupt()
            # The last step of the round before, put here so that a fit ends on the classifiers.
            if objectives and reassign:
                steps.update_assignments(state, data, settings)
            steps.update_centres(state, data, settings)
            steps.update_classifiers(state, data, settings)
            objectives.append(objective(state, data, settings))
            has_stalled = len(objectives) > 1 and objectives[-1] >= (1 - tol) * objectives[-2]
            # Under a wide prior the dual may need several rounds to beat η = 0.
            if has_stalled and state.eta.any(axis=(1, 2)).all():
                break
        state.eta = span.weights(state.eta)
    return Fit(state, np.array(objectives))
