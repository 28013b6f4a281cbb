"""The linear and refit rules: code a row over Φ, and map its code to class scores."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.omp import orthogonal_matching_pursuit
from bayesdict.estimators.calibration import Calibration
from bayesdict.jbdc.chain import Draw
from bayesdict.jbdc.start import ridge_classifier

LONGEST_DEFAULT_CODE = 50
# The refit's ridge penalty, as a share of the mean of Σ_i (z s)² over the atoms.
RELATIVE_PENALTY = 0.1


class CodeRule(NamedTuple):
    """Either rule, with one pair (Φ, Ψ) for each kept draw."""

    draws: list[tuple[Floats, Floats]]
    n_nonzero_coefs: int
    calibration: Calibration

    @property
    def settings(self) -> dict[str, float]:
        """What inner cross-validation chose."""
        temperature = self.calibration.temperature
        return {"n_nonzero_coefs": self.n_nonzero_coefs, "temperature": temperature}

    def probabilities(self, Y: Floats, n_threads: int, backend: str) -> Floats:
        """Class probabilities, from the scores averaged over the draws."""
        scores = mean_scores(self.draws, Y, self.n_nonzero_coefs, n_threads, backend)
        return self.calibration.probabilities(scores)


def mean_scores(
    draws: Sequence[tuple[Floats, Floats]], Y: Floats, n_nonzero: int, n_threads: int, backend: str
) -> Floats:
    """The scores of :eq:`jbdc-linear`, averaged over the draws."""
    code = partial(orthogonal_matching_pursuit, n_threads=n_threads, backend=backend)
    return np.asarray(sum(code(Y, phi, n_nonzero) @ psi for phi, psi in draws)) / len(draws)


def classifier_of(draw: Draw, H: Floats, rows: Integers, refit: bool) -> tuple[Floats, Floats]:
    """Φ and Ψ as these rows know them. An atom that only other rows use would give those away."""
    codes = draw.codes[rows]
    known = np.unique(codes.indices)
    if not refit or len(known) == 0:
        return draw.phi[known], draw.psi[known]
    penalty = RELATIVE_PENALTY * np.sum(codes.data**2) / len(known)
    return draw.phi[known], ridge_classifier(codes[:, known], H[rows], penalty)
