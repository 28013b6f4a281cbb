"""The posterior of missing cells: :eq:`jbdc-impute`."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from bayesdict.core.arrays import Floats
from bayesdict.core.build import steps_of
from bayesdict.core.noise import Noise
from bayesdict.estimators.gaussians import patterns_of, square_root
from bayesdict.jbdc.chain import Draw, sparse_codes
from bayesdict.jbdc.model import Data, State
from bayesdict.jbdc.start import state_with

# For rows that the chains never saw: the dictionaries to try, and the sweeps under each.
MOST_DICTIONARIES = 8
ANNEALING_SWEEPS = 20
BURN_IN_SWEEPS = 16
KEPT_SWEEPS = 16


def predictive_moments(draws: Iterable[Draw]) -> tuple[Floats, Floats]:
    """The mean and variance of every cell, from draws of the rows' codes: :eq:`jbdc-impute`."""
    mean = np.zeros(())
    squares = np.zeros(())
    noise = 0.0
    n = 0
    for n, draw in enumerate(draws, start=1):  # Welford's updates.
        deviation = draw.codes @ draw.phi - mean
        mean = mean + deviation / n
        squares = squares + deviation**2 * ((n - 1) / n)
        noise += 1 / draw.lambda_y
    return mean, squares / max(n - 1, 1) + noise / n


def gaussian_fill(Y: Floats, draw: Draw) -> Floats:
    """The gaps' means under a Gaussian with the covariance of the draw's rows, by Theorem 1."""
    gram = (draw.codes.T @ draw.codes).toarray() / draw.codes.shape[0]
    # The covariance is FᵀF + I / λ_y, where F has no more rows than there are atoms or features.
    F = np.asarray(np.linalg.qr(square_root(gram) @ draw.phi, mode="r"))
    noise = np.eye(len(F)) / draw.lambda_y
    filled = Y.copy()
    for rows, observed, missing in patterns_of(np.isnan(Y)):
        if len(missing):
            F_observed = F[:, observed]
            projections = F_observed @ Y[np.ix_(rows, observed)].T
            weights = np.linalg.solve(F_observed @ F_observed.T + noise, projections)
            filled[np.ix_(rows, missing)] = weights.T @ F[:, missing]
    return filled


def draws_for_new_rows(
    Y: Floats, draws: Sequence[Draw], seed: int, n_threads: int, backend: str
) -> Iterator[Draw]:
    """Sample the codes of new rows under several of the kept dictionaries."""
    data = Data(Y, None)
    draw_codes = steps_of("jbdc.sweep", backend).draw_codes
    spacing = math.ceil(len(draws) / MOST_DICTIONARIES)
    for number, draw in enumerate(draws[::-spacing]):
        if len(draw.phi) == 0:
            yield draw._replace(codes=csr_array((len(Y), 0)))
            continue
        state = _empty_codes(draw, len(Y))
        # From empty codes, a small noise level would lock in whichever atoms come first.
        first_lambda_y = min(Y.shape[1], draw.lambda_y)
        annealing = np.geomspace(first_lambda_y, draw.lambda_y, ANNEALING_SWEEPS)
        steady = np.full(BURN_IN_SWEEPS + KEPT_SWEEPS, draw.lambda_y)
        for sweep, lambda_y in enumerate([*annealing, *steady]):
            state.lambda_y = lambda_y
            draw_codes(state, data, Noise(seed, number, sweep), "collapsed", n_threads)
            if sweep >= ANNEALING_SWEEPS + BURN_IN_SWEEPS:
                yield draw._replace(phi=state.phi, codes=sparse_codes(state))


def _empty_codes(draw: Draw, n_rows: int) -> State:
    """A state for new rows of unknown class, with π and λ_s as the draw's codes imply."""
    n_trained, n_atoms = draw.codes.shape
    K = max(n_atoms, 2)
    counts = np.bincount(draw.codes.indices, minlength=K)
    phi = np.pad(draw.phi, ((0, K - n_atoms), (0, 0)))
    state = state_with(phi, csr_array((n_rows, K)), 1, draw.lambda_y)
    state.logit_pi[0] = np.log((counts + 0.5) / (n_trained - counts + 0.5))
    state.lambda_s[0] = 1 / max(np.mean(draw.codes.data**2), 1e-100)
    return state
