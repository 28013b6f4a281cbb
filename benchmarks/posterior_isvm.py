"""Whether Gibbs-iSVM's default chains reach the posterior, and at what price."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from protocols import command_line, load, print_header, print_row

from bayesdict import GibbsISVMClassifier, isvm
from bayesdict.core.convergence import bulk_ess, r_hat

SETS = "iris", "parkinsons", "wine", "sonar"
SEEDS = range(10)
POSTER = {"scheme": "printed", "split_merge": 0}


def fit(folder: Path, name: str, **settings: object) -> tuple[GibbsISVMClassifier, float]:
    """The chains alone, on one thread, with the processor time that they took."""
    data = load(folder, name)
    model = GibbsISVMClassifier(held_out_trial=False, n_threads=1, **settings)
    began = time.process_time()
    model.fit(data["X"], data["y"])
    return model, time.process_time() - began


def second_halves(model: GibbsISVMClassifier) -> np.ndarray:
    """The number of clusters, by chain and sweep."""
    counts = model.trace_["n_clusters"]
    return counts[:, counts.shape[1] // 2 + 1 :]


def sample_like(model: GibbsISVMClassifier, n_sweeps: int, **settings: object) -> Iterator:
    """``isvm.sample`` on the rows and the prior of this fit."""
    data = model._chains[0].data
    return isvm.sample(data.X, data.labels, model.prior_, n_sweeps, U=data.U, **settings)


def reach(folder: Path) -> None:
    """Short runs beside a long one. P is the time of a sweep of the poster's four steps."""
    costs = "R-hat", "ESS", "400 effective draws, in P", "P, ms"
    print_header(
        "data", "long run", "default fit", "from one cluster", "the poster's steps", *costs
    )
    for name in SETS:
        long_run, seconds = fit(folder, name, n_sweeps=5000, random_state=100)
        default = [second_halves(fit(folder, name, random_state=seed)[0]) for seed in SEEDS]
        from_one = [
            [len(state.mu) for state in sample_like(long_run, 600, seed=seed)][300:]
            for seed in SEEDS
        ]
        poster, poster_seconds = fit(folder, name, random_state=0, **POSTER)
        P = poster_seconds / (4 * (300 + 20))  # Four chains, with their warm-ups.
        counts = second_halves(long_run)
        means = counts.mean(), np.mean(default), np.mean(from_one), second_halves(poster).mean()
        price = seconds / P * 400 / bulk_ess(counts)  # The dropped first halves are paid for.
        mixing = f"{r_hat(counts):.3f}", round(bulk_ess(counts)), f"{price:,.0f}", f"{1e3 * P:.2f}"
        print_row(name, *map(float, means), *mixing)


def breast_cancer(folder: Path) -> None:
    """The hardest of the bundled sets."""
    print_header("sweeps", "each chain's mean", "their range, %", "seconds")
    for n_sweeps in 300, 3000:
        model, seconds = fit(folder, "breast cancer", n_sweeps=n_sweeps, random_state=0)
        means = second_halves(model).mean(axis=1)
        print_row(n_sweeps, means.round(1), float(100 * np.ptp(means) / means.mean()), seconds)


if __name__ == "__main__":
    arguments = command_line(__doc__, ["reach", "cancer"])
    if "reach" in arguments.only:
        reach(arguments.folder)
    if "cancer" in arguments.only:
        breast_cancer(arguments.folder)
