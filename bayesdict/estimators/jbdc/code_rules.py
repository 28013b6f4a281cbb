"""The linear and refit rules: code a row over Φ, and map its code to class scores."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.omp import orthogonal_matching_pursuit
from bayesdict.core.progress import pulse, stage
from bayesdict.core.threads import thread_map
from bayesdict.estimators.calibration import Calibration, calibrate, held_out_labels
from bayesdict.jbdc.chain import Draw
from bayesdict.jbdc.model import Data
from bayesdict.jbdc.start import ridge_classifier

LONGEST_DEFAULT_CODE = 50
CODE_LENGTHS = (3, 6, 12, 25, LONGEST_DEFAULT_CODE)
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


def fit_code_rule(
    draws: Sequence[Draw],
    data: Data,
    refit: bool,
    n_nonzero: int | None,
    folds: list[Flags],
    n_threads: int,
    backend: str,
) -> CodeRule:
    """Choose the temperature, and the code length if it is not given."""
    candidates = CODE_LENGTHS if n_nonzero is None else (n_nonzero,)
    lengths = sorted({min(length, data.Y.shape[1]) for length in candidates})
    Y, H = data.with_nan, data.one_hot
    code = partial(orthogonal_matching_pursuit, n_threads=n_threads, backend=backend)

    # Without the label channel the chain's codes are dense, and unlike those that new rows get.
    recoded: dict[int, list[Draw]] = {length: [] for length in lengths if not data.label_channel}
    with stage("recoding", len(recoded) * len(draws)) as bar:
        for length, draw in product(recoded, draws):
            recoded[length].append(draw._replace(codes=code(Y, draw.phi, length)))
            bar.advance()

    def classifiers(training: Flags, length: int) -> list[tuple[Floats, Floats]]:
        rows = np.flatnonzero(training)
        return [_classifier(draw, H, rows, refit) for draw in recoded.get(length, draws)]

    def held_out_scores(held: Flags) -> Floats:
        shared = None if recoded else classifiers(~held, 0)
        pairs = ((shared or classifiers(~held, n), n) for n in lengths)
        return np.array([mean_scores(each, Y[held], n, 1, backend) for each, n in pairs])

    # Scores already reflect the class sizes, and the rule is their largest entry.
    no_prior = np.zeros(data.n_classes)
    length, calibration = lengths[-1], Calibration(no_prior)
    if folds:
        with stage("tuning", len(folds)) as bar:
            scores = np.hstack(thread_map(bar.counting(held_out_scores), folds, n_threads))
        results = [
            calibrate(each, held_out_labels(data.labels, folds), no_prior) for each in scores
        ]
        best = int(np.argmin([loss for loss, _ in results]))
        length, calibration = lengths[best], results[best][1]
    return CodeRule(classifiers(np.ones(len(data.Y), dtype=bool), length), length, calibration)


def _classifier(draw: Draw, H: Floats, rows: Integers, refit: bool) -> tuple[Floats, Floats]:
    """Φ and Ψ as these rows know them. An atom that only other rows use would give those away."""
    pulse()
    codes = draw.codes[rows]
    known = np.unique(codes.indices)
    if not refit or len(known) == 0:
        return draw.phi[known], draw.psi[known]
    penalty = RELATIVE_PENALTY * np.sum(codes.data**2) / len(known)
    return draw.phi[known], ridge_classifier(codes[:, known], H[rows], penalty)
