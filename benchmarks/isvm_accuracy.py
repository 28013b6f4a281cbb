"""The poster's tables with our defaults, and what joint training gains over clustering first."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from protocols import Split, command_line, load, print_header, print_row, split, standardised
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, adjusted_rand_score, f1_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from bayesdict import GibbsISVMClassifier, M2DPMClassifier, VariationalISVMClassifier
from bayesdict.baselines import DPMNLClassifier, DPSVMClassifier
from bayesdict.datasets import (
    Synthetic,
    make_cluster_count_problem,
    make_hidden_rules,
    make_synth_1,
    make_synth_2,
)

SEEDS = range(8)
FEW_SEEDS = range(4)  # For the slow sets.
# The figures that the poster prints, which are shown in brackets beside ours.
POSTER_METHODS = "MNL", "linear SVM", "RBF SVM", "dpMNL", "DP+SVM", "Gibbs-iSVM", "M2DPM"
POSTER_SCORES = {
    "Synth I": (66.4, 69.5, 66.2, 68.8, 70.8, 70.9, 71.1),
    "Synth II": (54.4, 65.5, 54.6, 54.6, 58.9, 62.9, 64.4),
    "Parkinson's": (85.6, 87.2, 87.2, 87.7, 86.2, 88.9, 88.7),
    "Protein": (41.2, 47.3, 49.5, 49.5, 47.9, 50.1, 49.9),
}
POSTER_SECONDS = {
    "Synth I": (0.1, 0.1, 0.2, 29.8, 0.1, 4.2, 0.1),
    "Synth II": (11.1, 14.3, 1.2, 126.2, 2.4, 40.7, 3.6),
    "Parkinson's": (0.1, 0.1, 0.1, 22.2, 0.1, 1.8, 0.1),
    "Protein": (2.9, 0.5, 1.6, 98.2, 0.2, 223.4, 8.1),
}
POSTER_COUNTS = {100: (8, 8), 300: (9, 8), 1000: (11, 11), 3000: (13, 12), 10_000: (14, 14)}
AS_PRINTED = {"random_state": 0, "held_out_trial": False}
JOINT_METHODS = "dpMNL", "Gibbs-iSVM", "M2DPM", "variational iSVM"

Entrants = dict[str, BaseEstimator]
# For each method, a number for each split.
Figures = dict[str, np.ndarray]


class Outcome(NamedTuple):
    """What one entrant did on one split."""

    truth: np.ndarray
    guesses: np.ndarray
    seconds: float


def entrants(seed: int, X: np.ndarray, in_blocks: bool = False) -> Entrants:
    """The poster's seven, then five more. The RBF SVM is tuned while that is cheap."""
    grid = {"C": [1, 10, 100], "gamma": [0.01, 0.03, 0.1, 0.3, 1]}
    # Each speaker's rows are adjacent, so unshuffled inner folds mimic a split by speaker.
    folds = StratifiedKFold(3, shuffle=not in_blocks, random_state=None if in_blocks else seed)
    as_printed = AS_PRINTED | {"random_state": seed}
    return {
        "MNL": LogisticRegression(max_iter=5000),
        "linear SVM": SVC(kernel="linear"),
        "RBF SVM": GridSearchCV(SVC(), grid, cv=folds) if len(X) < 2000 else SVC(C=10, gamma=1),
        "dpMNL": DPMNLClassifier(**as_printed),
        "DP+SVM": DPSVMClassifier(**as_printed),
        "Gibbs-iSVM": GibbsISVMClassifier(**as_printed),
        "M2DPM": M2DPMClassifier(**as_printed),
        "Gibbs-iSVM, diagonal": GibbsISVMClassifier("diagonal", **as_printed),
        "variational iSVM": VariationalISVMClassifier(**as_printed),
        "M2DPM, one fit": M2DPMClassifier(n_starts=0, **as_printed),
        "M2DPM, with the trial": M2DPMClassifier(random_state=seed),
        "majority class": DummyClassifier(),
    }


def hidden_rules_entrants(seed: int, X: np.ndarray) -> Entrants:
    """The joint methods with their defaults, against a DP+SVM that is also given tuning."""
    usual, grid = entrants(seed, X), {"c": [0.25, 2], "penalty": [None, X.shape[1]]}
    controls = {name: usual[name] for name in ("MNL", "RBF SVM", "DP+SVM")}
    controls["DP+SVM, tuned"] = GridSearchCV(usual["DP+SVM"], grid, cv=3)
    return controls | {name: usual[name] for name in JOINT_METHODS}


def synthetic_split(problem: Synthetic, share: float = 0.8) -> Split:
    """This share of the rows, from the first on, for training."""
    return split(problem.X, problem.y, np.arange(len(problem.y)) < share * len(problem.y))


def parkinsons(folder: Path, by_speaker: bool) -> Iterator[Split]:
    """Five folds, twice, on the ten principal components of each fold's training rows."""
    data = load(folder, "parkinsons")
    X, y, groups = data["X"], data["y"], data["groups"] if by_speaker else None
    for seed in range(2):
        kind = StratifiedGroupKFold if by_speaker else StratifiedKFold
        for train, test in kind(5, shuffle=True, random_state=seed).split(X, y, groups):
            components = make_pipeline(StandardScaler(), PCA(10)).fit(X[train]).transform
            yield components(X[train]), y[train], components(X[test]), y[test]


def macro_f1(truth: np.ndarray, guesses: np.ndarray) -> float:
    """F1 averaged over the classes."""
    return f1_score(truth, guesses, average="macro", zero_division=0)


def seconds_to_fit(model: BaseEstimator, X: np.ndarray, y: np.ndarray) -> float:
    """Fit the model on one thread, and return the processor time."""
    with threadpool_limits(1):
        began = time.process_time()
        model.fit(X, y)
        return time.process_time() - began


def run_split(seed: int, raw: Split, make_entrants: Callable) -> dict[str, Outcome]:
    """Each entrant's outcome on one split."""
    X, y, X_test, y_test = standardised(*raw)
    outcomes = {}
    for name, model in make_entrants(seed, X).items():
        seconds = seconds_to_fit(model, X, y)
        outcomes[name] = Outcome(y_test, model.predict(X_test), seconds)
    return outcomes


def run(splits: Iterable[Split], make_entrants: Callable = entrants) -> list[dict[str, Outcome]]:
    """The outcomes on every split. A split's number seeds its entrants."""
    jobs = (delayed(run_split)(seed, raw, make_entrants) for seed, raw in enumerate(splits))
    return Parallel(-1)(jobs)


def measure(runs: list[dict[str, Outcome]], figure: Callable[[Outcome], float]) -> Figures:
    """One figure from every outcome."""
    return {name: np.array([figure(each[name]) for each in runs]) for name in runs[0]}


def scores(
    runs: list[dict[str, Outcome]], metric: Callable = accuracy_score, rows: object = ...
) -> Figures:
    """The scores in per cent on these test rows."""
    return measure(runs, lambda each: 100 * metric(each.truth[rows], each.guesses[rows]))


def leads(columns: dict[str, Figures], pairs: list[tuple[str, str]]) -> dict[str, Figures]:
    """The first method's lead over the second, split by split, so that the errors are paired."""
    return {
        data: {f"{first} − {second}": figures[first] - figures[second] for first, second in pairs}
        for data, figures in columns.items()
    }


def print_table(title: str, columns: dict[str, Figures], poster: dict, digits: int = 1) -> None:
    """A row for each method, of means with their standard errors."""
    print_header(title, *columns)
    for method in next(iter(columns.values())):
        cells = []
        for data, figures in columns.items():
            values = figures[method]
            error = values.std(ddof=1) / np.sqrt(len(values))
            cells.append(f"{values.mean():.{digits}f} ± {error:.{digits}f}")
            if data in poster and method in POSTER_METHODS:
                cells[-1] += f" [{poster[data][POSTER_METHODS.index(method)]}]"
        print_row(method, *cells)


def accuracy_tables(folder: Path) -> None:
    protein = load(folder, "protein")
    problems = {
        "Synth I": [make_synth_1(random_state=seed) for seed in SEEDS],
        "Synth II": [make_synth_2(random_state=seed) for seed in FEW_SEEDS],
    }
    runs = {name: run(map(synthetic_split, each)) for name, each in problems.items()}
    runs["Parkinson's"] = run(parkinsons(folder, by_speaker=False))
    columns = {name: scores(each) for name, each in runs.items()}
    is_train = protein["is_train"].astype(bool)
    runs["Protein"] = run([split(protein["X"], protein["y"], is_train)] * len(FEW_SEEDS))
    columns["Protein"] = scores(runs["Protein"], macro_f1)
    print_table("accuracy or F1", columns, POSTER_SCORES)
    times = {name: measure(each, lambda outcome: outcome.seconds) for name, each in runs.items()}
    print_table("CPU seconds to fit", times, POSTER_SECONDS, digits=2)
    pairs = [(name, "DP+SVM") for name in JOINT_METHODS]
    pairs += [(name, "Gibbs-iSVM") for name in ("variational iSVM", "Gibbs-iSVM, diagonal")]
    pairs += [("M2DPM, with the trial", "M2DPM")]
    print_table("lead", leads(columns, pairs), {})
    by_speaker = run(parkinsons(folder, by_speaker=True), partial(entrants, in_blocks=True))
    unseen = ~protein["test_copy_of_train"][~is_train].astype(bool)
    stricter = {
        "Parkinson's by speaker": scores(by_speaker),
        "Protein without duplicates": scores(runs["Protein"], macro_f1, unseen),
    }
    print_table("stricter splits", stricter, {})
    for name, each in problems.items():
        hits = [((p.probabilities > 0.5) == p.y)[len(p.y) * 4 // 5 :] for p in each]
        print(f"The Bayes rule on the test rows of {name}: {100 * np.mean(hits):.1f}")


def hidden_rules_table() -> None:
    columns = {}
    for d in 2, 10, 20:
        problems = (make_hidden_rules(4000, seed, n_features=d) for seed in FEW_SEEDS)
        splits = (synthetic_split(problem, share=0.25) for problem in problems)
        columns[f"{d} columns"] = scores(run(splits, hidden_rules_entrants))
    print_table("hidden rules", columns, {})
    print_table("lead", leads(columns, [("M2DPM", "DP+SVM")]), {})


def count_clusters(n_rows: int, seed: int) -> list[float]:
    """K₀, then M2DPM's K, error and Rand index, then Gibbs's K and its index with and without."""
    X, y, truth, _ = make_cluster_count_problem(n_rows, seed)
    common = {"scaling": "common", "random_state": seed, "held_out_trial": False}
    descent = M2DPMClassifier(n_starts=0, **common).fit(X, y)
    gibbs, plain = (
        GibbsISVMClassifier(n_chains=1, split_merge=r, **common).fit(X, y) for r in (None, 0)
    )
    indices = [adjusted_rand_score(truth, model.labels_) for model in (descent, gibbs, plain)]
    K0, K = truth.max() + 1, descent.n_clusters_
    return [K0, K, abs(K - K0), gibbs.n_clusters_, *indices]


def cluster_table() -> None:
    indices = "ARI M2DPM", "ARI Gibbs", "ARI Gibbs, no split-merge"
    print_header("n", "K₀", "K, M2DPM", "its mean absolute error", "K, Gibbs", *indices)
    for n_rows, printed in POSTER_COUNTS.items():
        means = np.mean(Parallel(-1)(delayed(count_clusters)(n_rows, seed) for seed in SEEDS), 0)
        counts = (f"{ours:.1f} [{theirs}]" for ours, theirs in zip(means[:2], printed, strict=True))
        print_row(n_rows, *counts, f"{means[2]:.2f}", means[3], *(f"{v:.2f}" for v in means[4:]))


def time_table() -> None:
    print_header("training rows", "one Gibbs chain, s", "one M2DPM fit, s", "ratio", "RBF SVC, s")
    for n_rows in 1250, 10_000, 125_000:
        X, y, *_ = standardised(*synthetic_split(make_synth_2(n_rows, random_state=0)))
        gibbs = seconds_to_fit(GibbsISVMClassifier(n_chains=1, **AS_PRINTED), X, y)
        one_fit = M2DPMClassifier(n_starts=0, **AS_PRINTED)
        descent = min(seconds_to_fit(one_fit, X, y) for _ in range(3))
        svc = f"{seconds_to_fit(SVC(), X, y):.2f}" if len(y) <= 10_000 else "skipped"
        print_row(len(y), f"{gibbs:.2f}", f"{descent:.3f}", gibbs / descent, svc)


if __name__ == "__main__":
    arguments = command_line(__doc__, ["accuracy", "clusters", "joint", "time"])
    if "accuracy" in arguments.only:
        accuracy_tables(arguments.folder)
    if "clusters" in arguments.only:
        cluster_table()
    if "joint" in arguments.only:
        hidden_rules_table()
    if "time" in arguments.only:
        time_table()
