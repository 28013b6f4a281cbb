"""Shahbaba and Neal's two simulations: our accuracy beside theirs.

python benchmarks/published_simulations.py
"""

from collections.abc import Callable

import numpy as np
from scipy.stats import sem
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bayesdict import GibbsISVMClassifier
from bayesdict.baselines import DPMNLClassifier
from bayesdict.datasets import make_simulation_1, make_simulation_2

N_TRAINING = 100
SIMULATIONS = {"Simulation 1": make_simulation_1, "Simulation 2": make_simulation_2}
# The paper's means over 50 data sets, for each simulation.
PUBLISHED = {
    "MNL": (77.30, 73.58),
    "linear SVM": (78.61, 73.09),
    "RBF SVM": (79.09, 76.06),
    "dpMNL": (89.21, 77.80),
}


def entrants(seed: int) -> dict[str, BaseEstimator]:
    """Gibbs-iSVM runs one chain, to save time. The SVMs are tuned by three folds."""
    folds = KFold(3)  # Not stratified, since a class may have a single row.
    linear = GridSearchCV(SVC(kernel="linear"), {"C": [0.1, 1, 10]}, cv=folds)
    rbf = GridSearchCV(SVC(), {"C": [1, 10, 100], "gamma": [0.03, 0.1, 0.3]}, cv=folds)
    return {
        "MNL": LogisticRegression(max_iter=5000),
        "linear SVM": make_pipeline(StandardScaler(), linear),
        "RBF SVM": make_pipeline(StandardScaler(), rbf),
        "dpMNL": DPMNLClassifier(random_state=seed),
        "Gibbs-iSVM, gaussian": GibbsISVMClassifier("gaussian", n_chains=1, random_state=seed),
        "Gibbs-iSVM, diagonal": GibbsISVMClassifier("diagonal", n_chains=1, random_state=seed),
    }


def accuracies(make: Callable, seed: int) -> dict[str, float]:
    """Each entrant's percentage on one data set's 1,900 test rows."""
    X, y = make(random_state=seed)
    training = X[:N_TRAINING], y[:N_TRAINING]
    test = X[N_TRAINING:], y[N_TRAINING:]
    return {name: 100 * each.fit(*training).score(*test) for name, each in entrants(seed).items()}


def simulations(n_sets: int = 50) -> None:
    """Print each mean accuracy with its standard error, and the paper's figure in brackets."""
    for column, (title, make) in enumerate(SIMULATIONS.items()):
        results = [accuracies(make, seed) for seed in range(n_sets)]
        print(f"\n{title}, {n_sets} data sets")
        for name in results[0]:
            figures = [result[name] for result in results]
            published = f" [{PUBLISHED[name][column]:.1f}]" if name in PUBLISHED else ""
            print(f"{name:22}{np.mean(figures):.1f} ± {sem(figures):.1f}{published}")


if __name__ == "__main__":
    simulations()
