"""The gates of one draw, and the class probabilities averaged over draws."""

from functools import partial

import numpy as np
from drawing import COLOURS, four_clouds, panels

from bayesdict import isvm
from bayesdict.isvm.predict import Mixture, label_probabilities, summed_probabilities

data, prior = four_clouds()
states = list(isvm.sample(data.X, data.labels, prior, 100, seed=0, U=data.U))[51::4]
grid = np.mgrid[-7.5:7.5:100j, -7:8:100j]
X = grid.reshape(2, -1).T
U = np.column_stack([X, np.full(len(X), data.U[0, -1])])
link, chances = partial(label_probabilities, c=prior.c, margin=prior.margin), []
for state in states:
    mixture = Mixture.of(state, 1 / state.variance)
    chances.append(summed_probabilities([mixture], prior.family, X, U, link)[:, 1])
gate = mixture.gate(prior.family, X)

left, right = panels("which cluster answers", "the prediction")
for colour, k in zip(COLOURS, np.argsort(-mixture.sizes), strict=False):
    left.contourf(*grid, gate[:, k].reshape(100, 100), [0.5, 1.1], colors=colour, alpha=0.4)
mean = np.mean(chances, axis=0).reshape(100, 100)
right.contourf(*grid, mean, np.linspace(0, 1, 10), cmap="RdBu_r", vmin=-0.2, vmax=1.2)
for ax in left, right:
    for label, marker in enumerate(".x"):
        ax.plot(*data.X[data.labels == label].T, marker, ms=3, color="black", mew=0.6)
    ax.set(xticks=[], yticks=[], aspect="equal")
    ax.spines[:].set_visible(True)
