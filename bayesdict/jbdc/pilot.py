"""A short run that improves the start of a chain with no labels. It is not part of the chain."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from bayesdict.core.noise import Noise
from bayesdict.jbdc.model import Data, Prior, State
from bayesdict.jbdc.sweep import sweep

# In each round, the least share of the variance that is taken for noise.
NOISE_SHARES, SWEEPS_PER_ROUND = (0.3, 0.2, 0.14, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01, 0.005), 10
# Atoms with a larger cosine than this are taken for copies of one another.
SAME_DIRECTION = 0.9


def settle(state: State, data: Data, prior: Prior, rng: Generator) -> None:
    """Sweep while the noise level is lowered, and merge the atoms that turn out to be copies.

    The posterior favours one atom over two copies, but Gibbs moves rows between them one at a time,
    and would take thousands of sweeps to empty one.
    """
    seed, variance = int(rng.integers(2**63)), np.vdot(data.Y, data.Y) / max(data.n_observed, 1)
    for turn, share in enumerate(NOISE_SHARES):
        cap = min(1 / max(share * variance, 1e-90), prior.max_lambda_y or np.inf)
        state.lambda_y = min(state.lambda_y, cap)
        for number in range(SWEEPS_PER_ROUND):
            noise = Noise(seed, turn, number)
            sweep(state, data, replace(prior, max_lambda_y=cap), noise, "collapsed")
        _merge_copies(state)


def _merge_copies(state: State) -> None:
    counts, gram = state.z.sum(axis=0), state.phi @ state.phi.T
    alike = gram**2 > SAME_DIRECTION**2 * np.outer(gram.diagonal(), gram.diagonal())
    kept: list[int] = []
    for k in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        j = next((j for j in kept if alike[j, k]), None)
        if j is None:
            kept.append(k)
            continue
        state.s[:, j] += state.s[:, k] * gram[j, k] / gram[j, j]
        state.z[:, j] |= state.z[:, k]
        state.z[:, k], state.s[:, k], state.logit_pi[:, k] = False, 0, -30
