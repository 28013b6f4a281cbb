"""One correlated cloud, the clusters that tile it, and how sure the posterior is of them."""

import numpy as np
from drawing import BLUE, COLOURS, panels

from bayesdict import GibbsISVMClassifier
from bayesdict.plots import plot_co_clustering

rng = np.random.default_rng(0)
X = rng.multivariate_normal([0, 0], [[1, 0.97], [0.97, 1]], 200)
y = X[:, 0] > X[:, 1]
model = GibbsISVMClassifier(n_sweeps=1000, held_out_trial=False, random_state=0).fit(X, y)

left, middle, right = panels("labels_", "number of clusters", "sharing a cluster", height=2.0)
for place, k in enumerate(np.argsort(model.cluster_centers_[:, 0])):
    left.plot(*X[model.labels_ == k].T, ".", ms=4, color=COLOURS[place % 6])
left.set(xticks=[], yticks=[], aspect="equal")
left.spines[:].set_visible(True)

posterior = model.n_clusters_posterior_
middle.bar(list(posterior), list(posterior.values()), color=BLUE)
middle.set(xlim=(0, None), ylabel="probability", box_aspect=1)

plot_co_clustering(model, right)
right.set(xticks=[], yticks=[], ylabel="")
right.spines[:].set_visible(True)
right.images[0].colorbar.set_label("share of draws")
