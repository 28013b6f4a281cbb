"""The atoms in use in chains from far-apart starts, without and with the warm-up."""

import numpy as np
from drawing import panels

from bayesdict import jbdc
from bayesdict.core import Noise
from bayesdict.datasets import make_planted_dictionary
from bayesdict.jbdc.chain import JBDCChain
from bayesdict.jbdc.defaults import resolve_prior
from bayesdict.jbdc.start import start_state

K, N_STEPS, N_PASSES = 24, 3000, 2000
X, y, planted, _ = make_planted_dictionary(random_state=0)
data = jbdc.Data(X, y)
prior = resolve_prior({"a": 4, "b": 4, "max_lambda_h": 4}, data, K)
starts = {
    "rows": X[:K],
    "random directions": np.random.default_rng(1).normal(0, 0.2, (K, X.shape[1])),
    "the truth, twice over": np.vstack([planted, planted + 0.1 * X[: len(planted)]]),
}

axes = panels("Gibbs sampling alone", "with the warm-up")
for ax, n_passes in zip(axes, (0, N_PASSES), strict=True):
    for number, (name, atoms) in enumerate(starts.items()):
        noise = Noise(0, number)
        state = start_state(data, K, prior, "collapsed", noise, atoms)
        chain = JBDCChain(state, data, prior, "collapsed", noise, 1, n_passes)
        in_use = []
        for _ in range(N_STEPS):
            chain.step()
            in_use.append(state.z.any(axis=0).sum())
        steps = np.arange(25, N_STEPS, 50) - n_passes
        ax.plot(steps, np.reshape(in_use, (-1, 50)).mean(axis=1), label=name)
    ax.axhline(len(planted), color="black", linestyle=":")
    ax.set(xlabel="sweep", ylim=(10, 25), yticks=[12, 16, 20, 24])
axes[0].set(ylabel="atoms in use")
axes[1].axvspan(-N_PASSES, 0, color="0.93", zorder=0)
axes[1].legend(title="started from", loc="upper right")
