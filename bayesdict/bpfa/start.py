"""The default prior, and where a chain begins: atoms that are rows, and one atom for each row."""

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from bayesdict.bpfa.model import START
from bayesdict.core.arrays import Floats
from bayesdict.core.distributions import Normal
from bayesdict.core.noise import Noise
from bayesdict.jbdc.model import Data, Prior, State
from bayesdict.jbdc.start import state_with


def default_prior(n_features: int, noise_cap: float) -> Prior:
    """For rows of about unit length. The noise takes at least 1 / ``noise_cap`` of their square."""
    return Prior(e=1e-6, f=1e-6, lambda_phi=n_features, max_lambda_y=noise_cap * n_features)


def with_means(Y: Floats) -> Floats:
    """One class's rows with their column's mean in each gap, or 0 where there is no mean."""
    gaps = np.isnan(Y)
    counts = np.sum(~gaps, axis=0)
    means = np.nansum(Y, axis=0) / counts.clip(1)
    return np.where(gaps, means, Y)


def start_states(data: list[Data], n_atoms: int, prior: Prior, noise: Noise) -> list[State]:
    """Sweep 0 of the chain that ``noise`` names. K is at most the class's rows, and at least 2."""
    return [_start(rows, n_atoms, prior, noise.stream(START, c)) for c, rows in enumerate(data)]


def _start(rows: Data, n_atoms: int, prior: Prior, rng: Generator) -> State:
    Y = rows.Y if rows.observed is None else with_means(rows.with_nan)
    phi = Y[rng.permutation(len(Y))[:n_atoms]]
    if len(phi) == 1:  # The prior on π needs two atoms.
        spare = Normal(np.zeros(Y.shape[1]), prior.lambda_phi).draw(rng)
        phi = np.vstack([phi, spare])
    projections = Y @ phi.T
    squared_norms = np.sum(phi**2, axis=1).clip(1e-100)
    # Rounded, so that copies of a row tie on every machine.
    nearest = np.argmax(np.round(projections**2 / squared_norms, 10), axis=1)
    weights = projections[np.arange(len(Y)), nearest] / squared_norms[nearest]
    codes = csr_array((weights, nearest, np.arange(len(Y) + 1)), shape=projections.shape)
    state = state_with(phi, codes, 1, prior.max_lambda_y or prior.lambda_phi)
    state.logit_pi[0] = mean_logit_pi(state, prior)
    return state


def mean_logit_pi(state: State, prior: Prior) -> Floats:
    """The log-odds of π's mean given the codes: :eq:`bpfa-mean-pi`."""
    n_rows, K = state.z.shape
    counts = state.z.sum(axis=0)
    return np.log((prior.a / K + counts) / (prior.b * (K - 1) / K + n_rows - counts))
