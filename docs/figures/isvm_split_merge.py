"""The states before and after the first accepted split of one cluster that covers two clouds."""

import numpy as np
from drawing import four_clouds, panels, show_clusters

from bayesdict import isvm
from bayesdict.core import Noise

everything, prior = four_clouds()
rows = everything.X[:, 1] < 0.5
data = isvm.Data(everything.X[rows], everything.labels[rows], everything.U[rows])
state = isvm.State(np.zeros(rows.sum(), np.intp), np.zeros((1, 2)), np.zeros((1, 1, 3)))
for number in range(100):
    key, before = Noise(0, sweep=number), state.copy()
    # Two sweeps with one key make the same draws, up to the move that only the second tries.
    isvm.reference.sweep(before, data, prior, key, reassign=False)
    if isvm.reference.sweep(state, data, prior, key, reassign=False, n_informed=int(number >= 10)):
        break

left, right = panels("merged: $H_{12}$", "split: $H_1$ and $H_2$", height=2.1)
show_clusters(left, data, before.z, before.eta)
show_clusters(right, data, state.z, state.eta)
