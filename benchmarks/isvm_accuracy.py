"""Gibbs-iSVM and M2DPM with their defaults: accuracy, cluster counts and running time."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from protocols import Split, command_line, load, print_header, print_row, split, standardised
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, adjusted_rand_score, f1_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, StratifiedKFold
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from bayesdict import GibbsISVMClassifier, M2DPMClassifier
from bayesdict.datasets import Synthetic, make_cluster_count_problem, make_synth_1, make_synth_2

SEEDS = range(20)


def entrants(seed: int, n_rows: int, in_blocks: bool = False) -> dict[str, BaseEstimator]:
    """Our estimators, then the controls. The SVM is tuned by inner folds while that is cheap."""
    grid = {"C": [1, 10, 100], "gamma": [0.01, 0.03, 0.1, 0.3, 1]}
    # Each speaker's rows are adjacent, so unshuffled inner folds mimic a split by speaker.
    folds = StratifiedKFold(3, shuffle=not in_blocks, random_state=None if in_blocks else seed)
    return {
        "Gibbs-iSVM": GibbsISVMClassifier(random_state=seed),
        "M2DPM": M2DPMClassifier(random_state=seed),
        "M2DPM, one fit": M2DPMClassifier(n_starts=0, random_state=seed),
        "logistic regression": LogisticRegression(max_iter=5000),
        "RBF SVM": GridSearchCV(SVC(), grid, cv=folds) if n_rows < 2000 else SVC(C=10, gamma=1),
        "majority class": DummyClassifier(),
    }


def synthetic_split(problem: Synthetic) -> Split:
    """The first 80% of the rows for training."""
    return split(problem.X, problem.y, np.arange(len(problem.y)) < 0.8 * len(problem.y))


def parkinsons(folder: Path, by_speaker: bool) -> Iterator[Split]:
    """Five folds, five times."""
    data = load(folder, "parkinsons")
    X, y, groups = data["X"], data["y"], data["groups"] if by_speaker else None
    for seed in range(5):
        kind = StratifiedGroupKFold if by_speaker else StratifiedKFold
        for train, test in kind(5, shuffle=True, random_state=seed).split(X, y, groups):
            yield X[train], y[train], X[test], y[test]


def protein(folder: Path, keep_duplicates: bool) -> list[Split]:
    """The given split, ten times, for ten seeds of the estimators."""
    data = load(folder, "protein")
    kept = keep_duplicates | ~data["test_copy_of_train"].astype(bool)
    return [split(data["X"][kept], data["y"][kept], data["is_train"][kept].astype(bool))] * 10


def macro_f1(truth: np.ndarray, guesses: np.ndarray) -> float:
    """F1 averaged over the classes."""
    return f1_score(truth, guesses, average="macro", zero_division=0)


def score_all(seed: int, raw: Split, metric: Callable, in_blocks: bool) -> list[float]:
    """Each entrant's score on one split, in per cent."""
    X, y, X_test, y_test = standardised(*raw)
    fitted = (entrant.fit(X, y) for entrant in entrants(seed, len(y), in_blocks).values())
    return [100 * metric(y_test, entrant.predict(X_test)) for entrant in fitted]


def report(
    name: str, splits: Iterable[Split], metric: Callable = accuracy_score, in_blocks: bool = False
) -> None:
    """Print each entrant's mean and its standard error."""
    jobs = (delayed(score_all)(seed, raw, metric, in_blocks) for seed, raw in enumerate(splits))
    scores = np.array(Parallel(-1)(jobs))
    errors = scores.std(axis=0, ddof=1) / np.sqrt(len(scores))
    print_row(name, *(f"{m:.1f} ± {e:.1f}" for m, e in zip(scores.mean(0), errors, strict=True)))


def accuracy_table(folder: Path) -> None:
    print_header("data", *entrants(0, 0))
    report("Synth I", (synthetic_split(make_synth_1(random_state=seed)) for seed in SEEDS))
    report("Synth II", (synthetic_split(make_synth_2(random_state=seed)) for seed in SEEDS))
    report("Parkinson's", parkinsons(folder, by_speaker=False))
    report("Parkinson's by speaker", parkinsons(folder, by_speaker=True), in_blocks=True)
    report("Protein, F1", protein(folder, keep_duplicates=True), macro_f1)
    report("Protein without duplicates, F1", protein(folder, keep_duplicates=False), macro_f1)
    for name, make in {"Synth I": make_synth_1, "Synth II": make_synth_2}.items():
        problems = (make(random_state=seed) for seed in SEEDS)
        hits = [((p.probabilities > 0.5) == p.y)[len(p.y) * 4 // 5 :] for p in problems]
        print(f"The Bayes rule on the test rows of {name}: {100 * np.mean(hits):.1f}")


def count_clusters(n_rows: int, seed: int) -> list[float]:
    """K₀, then M2DPM's K, error and Rand index, then Gibbs's K and its index with and without."""
    X, y, truth, _ = make_cluster_count_problem(n_rows, seed)
    common = {"scaling": "common", "random_state": seed}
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
    for n_rows in 100, 300, 1000, 3000, 10_000:
        means = np.mean(Parallel(-1)(delayed(count_clusters)(n_rows, seed) for seed in SEEDS), 0)
        print_row(n_rows, *means[:2], f"{means[2]:.2f}", means[3], *(f"{v:.2f}" for v in means[4:]))


def seconds_to_fit(model: BaseEstimator, X: np.ndarray, y: np.ndarray) -> float:
    """The time of one fit, on one thread."""
    with threadpool_limits(1):
        began = time.perf_counter()
        model.fit(X, y)
        return time.perf_counter() - began


def time_table() -> None:
    print_header("training rows", "one Gibbs chain, s", "one M2DPM fit, s", "ratio", "RBF SVC, s")
    for n_rows in 1250, 10_000, 125_000:
        X, y, *_ = standardised(*synthetic_split(make_synth_2(n_rows, random_state=0)))
        gibbs = seconds_to_fit(GibbsISVMClassifier(n_chains=1, random_state=0), X, y)
        one_fit = M2DPMClassifier(n_starts=0, random_state=0)
        descent = min(seconds_to_fit(one_fit, X, y) for _ in range(3))
        svc = f"{seconds_to_fit(SVC(), X, y):.2f}" if len(y) <= 10_000 else "skipped"
        print_row(len(y), f"{gibbs:.2f}", f"{descent:.3f}", gibbs / descent, svc)


if __name__ == "__main__":
    arguments = command_line(__doc__, ["accuracy", "clusters", "time"])
    if "accuracy" in arguments.only:
        accuracy_table(arguments.folder)
    if "clusters" in arguments.only:
        cluster_table()
    if "time" in arguments.only:
        time_table()
