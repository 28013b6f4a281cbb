"""A dictionary's atoms during the warm-up. The rows are sums of the bars of a 5 × 5 picture."""

from collections.abc import Iterator

import numpy as np
from drawing import panels

from bayesdict import jbdc
from bayesdict.core import Noise
from bayesdict.jbdc.chain import JBDCChain
from bayesdict.jbdc.start import start_state
from bayesdict.plots import plot_atoms

N, K, N_PASSES = 400, 20, 2000
SHOWN = 0, 1, 3, 10, 30, 100, *range(200, N_PASSES + 1, 200)


def frames() -> Iterator[str]:
    """Draw each frame, and yield its caption."""
    rng = np.random.default_rng(0)
    bars = np.r_[np.repeat(np.eye(5), 5, axis=1), np.tile(np.eye(5), 5)] / np.sqrt(5)
    codes = (rng.random((N, 10)) < 0.2) * rng.normal(0, 0.7, (N, 10))
    data = jbdc.Data(codes @ bars + rng.normal(0, 0.02, (N, 25)), None)
    prior = jbdc.Prior(a=1, b=N / 8, lambda_phi=25)
    state = start_state(data, K, prior, "collapsed", Noise(0))
    chain = JBDCChain(state, data, prior, "collapsed", Noise(0), 1, N_PASSES)
    (ax,) = panels("", height=1.5)
    for number in range(N_PASSES + 1):
        if number in SHOWN:
            # An atom that hardly any row uses is only a draw from its prior.
            is_busy = state.z.sum(axis=0) >= 5
            ax.clear()
            plot_atoms(state.phi * is_busy[:, None], ax=ax, n_columns=10)
            noise = state.lambda_y**-0.5
            yield f"Pass {number}: noise {noise:.2f}; {is_busy.sum()} atoms have five rows or more."
        chain.step()
