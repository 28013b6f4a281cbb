"""Rebuild the posterior means that the docs offer for other implementations to test against."""

import csv
import json
from pathlib import Path

import numpy as np
import posterior_jbdc
from protocols import BUNDLED
from sklearn.preprocessing import scale

from bayesdict import isvm
from bayesdict.core import InverseGamma
from bayesdict.core.convergence import bulk_ess, r_hat
from bayesdict.isvm.model import hinge_losses

OUTPUT = Path(__file__).parents[1] / "docs" / "_static" / "reference_posteriors"
N_CHAINS = 4
N_SWEEPS = 10_000
BURN_IN = 1000
HINGE = {"c": 0.25, "nu": 1.0, "margin": 1.0}
VARIANCE = InverseGamma(2, 0.5)


def infinite_svm(name: str) -> dict:
    """The model and the posterior means, for one of scikit-learn's data sets."""
    X, y = BUNDLED[name](return_X_y=True)
    data = isvm.Data(scale(X), y)
    family = isvm.families.Gaussian(np.zeros(X.shape[1]), 1)
    prior = isvm.Prior(family, variance=VARIANCE, **HINGE)

    def quantities(state: isvm.State) -> list[float]:
        mean_loss = hinge_losses(state, data, prior.margin).mean()
        return [len(state.mu), state.sizes.max(), state.variance, mean_loss]

    chains = [
        list(map(quantities, isvm.sample(data.X, y, prior, N_SWEEPS, seed=seed)))[BURN_IN:]
        for seed in range(N_CHAINS)
    ]
    names = "n_clusters", "largest_cluster", "variance", "mean_loss"
    means = {
        name: {"mean": x.mean(), "mcse": x.std() / np.sqrt(bulk_ess(x)), "r_hat": r_hat(x)}
        for name, x in zip(names, np.moveaxis(chains, 2, 0), strict=True)
    }
    model = {
        "data": f"sklearn.datasets.{BUNDLED[name].__name__}, with standardised columns",
        "classifier_features": "those columns, and a column of ones",
        "family": {"name": "gaussian", "A": 0, "B": 1},
        "alpha": 1,
        "variance_prior": VARIANCE._asdict(),
        **HINGE,
        "n_chains": N_CHAINS,
        "n_sweeps": N_SWEEPS,
        "burn_in": BURN_IN,
    }
    return {"model": model, "means": means}


if __name__ == "__main__":
    posteriors = {f"infinite SVM, {name}": infinite_svm(name) for name in ("iris", "wine")}
    posteriors["JBDC, planted"] = posterior_jbdc.reference_posterior()
    OUTPUT.with_suffix(".json").write_text(json.dumps(posteriors, indent=2) + "\n")
    with OUTPUT.with_suffix(".csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["problem", "quantity", "posterior mean", "error", "R-hat"])
        for problem, posterior in posteriors.items():
            for name, each in posterior["means"].items():
                figures = f"{each['mean']:.5g}", f"{each['mcse']:.2g}", f"{each['r_hat']:.3f}"
                table.writerow([problem, f"``{name}``", *figures])
