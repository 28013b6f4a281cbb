"""Choosing between two priors for unlabelled rows with gaps, by trying both on held-out cells."""

import numpy as np

from bayesdict.core.noise import Noise
from bayesdict.jbdc.chain import TRIAL, JBDCChain, start_state
from bayesdict.jbdc.impute import predictive_moments
from bayesdict.jbdc.model import Data, Prior
from bayesdict.jbdc.start import resolve_prior, sparse_prior

MOST_ROWS, HELD_OUT_SHARE, N_SWEEPS = 2000, 0.1, 64


def prior_for_gaps(data: Data, n_atoms: int, noise: Noise) -> Prior:
    """The dense, capped default, unless the sparse prior predicts hidden cells better.

    The cap guards against overfitting, but on clean, sparse data it overstates the noise. The score
    is the Gaussian log loss, which counts that against it as the squared error would not.
    """
    rng = noise.stream(TRIAL)
    Y = data.with_nan[rng.permutation(len(data.Y))[:MOST_ROWS]]
    held = (rng.random(Y.shape) < HELD_OUT_SHARE) & ~np.isnan(Y)
    rest, key = Data(Y, None, observed=~held), Noise(int(rng.integers(2**63)))

    def error(prior: Prior) -> float:
        state = start_state(rest, n_atoms, prior, "collapsed", key)
        chain = JBDCChain(state, rest, prior, "collapsed", key, n_draws=16)
        for _ in range(N_SWEEPS):
            chain.step()
        mean, variance = predictive_moments(chain.draws.values())
        return float(np.sum(((mean - Y) ** 2 / variance + np.log(variance))[held]))

    return min(resolve_prior(None, data, n_atoms), sparse_prior(data), key=error)
