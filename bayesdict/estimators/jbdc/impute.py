"""The posterior of missing cells: :eq:`jbdc-impute`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from bayesdict.core.arrays import Floats
from bayesdict.core.build import steps_of
from bayesdict.core.noise import Noise
from bayesdict.estimators.gaussians import patterns_of
from bayesdict.jbdc.chain import Draw, sparse_codes
from bayesdict.jbdc.model import Data, State
from bayesdict.jbdc.start import state_with

# For rows that the chains never saw: the dictionaries to try, and the sweeps under each.
MOST_DICTIONARIES, COOLING_SWEEPS, KEPT_SWEEPS = 8, 20, 16


def predictive_moments(draws: Iterable[Draw]) -> tuple[Floats, Floats]:
    """The mean and variance of every cell, from draws of the rows' codes: :eq:`jbdc-impute`."""
    mean, squares, noise, n = np.zeros(()), np.zeros(()), 0.0, 0
    for n, draw in enumerate(draws, start=1):
        step = draw.codes @ draw.phi - mean
        mean, squares = mean + step / n, squares + step**2 * ((n - 1) / n)
        noise += 1 / draw.lambda_y
    return mean, squares / max(n - 1, 1) + noise / n


def gaussian_fill(Y: Floats, draw: Draw) -> Floats:
    """The gaps' means under a Gaussian with the covariance of the draw's rows, by Theorem 1."""
    gram = (draw.codes.T @ draw.codes).toarray() / draw.codes.shape[0]
    spreads, directions = np.linalg.eigh(gram)
    # The covariance is FᵀF + I / λ_y, where F has no more rows than there are atoms or features.
    F: Any = np.linalg.qr(np.sqrt(spreads.clip(0))[:, None] * directions.T @ draw.phi, mode="r")
    filled, noise = Y.copy(), np.eye(len(F)) / draw.lambda_y
    for rows, seen, missing in patterns_of(np.isnan(Y)):
        if len(missing):
            F_seen = F[:, seen]
            weights = np.linalg.solve(F_seen @ F_seen.T + noise, F_seen @ Y[np.ix_(rows, seen)].T)
            filled[np.ix_(rows, missing)] = weights.T @ F[:, missing]
    return filled


def draws_for_new_rows(
    Y: Floats, draws: Sequence[Draw], seed: int, n_threads: int, backend: str
) -> Iterator[Draw]:
    """Sample the codes of new rows under several of the kept dictionaries."""
    data, draw_codes = Data(Y, None), steps_of("jbdc.sweep", backend).draw_codes
    spacing = -(-len(draws) // MOST_DICTIONARIES)
    for number, draw in enumerate(draws[::-spacing]):
        if len(draw.phi) == 0:
            yield draw._replace(codes=csr_array((len(Y), 0)))
            continue
        state = _empty_codes(draw, len(Y))
        # From empty codes, a small noise level would lock in whichever atoms come first.
        cooling = np.geomspace(min(Y.shape[1], draw.lambda_y), draw.lambda_y, COOLING_SWEEPS)
        for sweep, state.lambda_y in enumerate([*cooling, *[draw.lambda_y] * 2 * KEPT_SWEEPS]):
            draw_codes(state, data, Noise(seed, number, sweep), "collapsed", n_threads)
            if sweep >= COOLING_SWEEPS + KEPT_SWEEPS:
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
