"""Chains from far-apart starts, under the poster's four steps and under the default sweep."""

import numpy as np
from drawing import panels
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

from bayesdict import isvm
from bayesdict.core import InverseGamma, Noise

X, y = load_breast_cancer(return_X_y=True)
X = scale(X[:200])
data = isvm.Data(X, y[:200])
prior = isvm.Prior(isvm.families.Gaussian.for_data(X), variance=InverseGamma(2, 1))
steps = {"scheme": "printed"}, {"scheme": "collapsed", "n_split_merge": 400, "n_informed": 1}

axes = panels("the poster's four steps", "the default sweep")
for ax, options in zip(axes, steps, strict=True):
    for chain, n_clusters in enumerate([1, 8, 20, 80]):
        z = KMeans(n_clusters, n_init=1, random_state=chain).fit_predict(X).astype(np.intp)
        state = isvm.State(z, np.zeros((n_clusters, 30)), np.zeros((n_clusters, 1, 31)))
        counts = [n_clusters]
        for number in range(1, 301):
            isvm.sweep.sweep(state, data, prior, Noise(0, chain, number), **options)
            counts.append(len(state.mu))
        ax.plot(counts, lw=1.2)
    ax.set(xlabel="sweep", ylim=(0, 82))
axes[0].set_ylabel("clusters")
