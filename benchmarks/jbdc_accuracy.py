"""JBDC's accuracy with its defaults, beside its start, its control and scikit-learn's peers."""

import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from protocols import Split, command_line, few_shot, full_usps, print_header, print_row, table_folds
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from bayesdict import JBDCClassifier
from bayesdict.jbdc import NoDictionaryControl

SEEDS = (0, 1, 2)
RULES = ("gaussian", "linear", "refit")


def peers(kind: str, X: np.ndarray) -> dict[str, BaseEstimator]:
    """The peers for this kind of data. Any tuning is by cross-validation on the training rows."""
    if kind == "faces":
        shrinkage = {"shrinkage": [0.001, 0.003, 0.01, 0.03, 0.1, 0.3]}
        return {"tuned LDA": GridSearchCV(LinearDiscriminantAnalysis("lsqr"), shrinkage)}
    if kind == "tables":
        # The default tolerance refuses breast cancer's nearly collinear columns.
        return {
            "LDA": LinearDiscriminantAnalysis(),
            "QDA": QuadraticDiscriminantAnalysis(tol=1e-12),
        }
    widths = np.array([0.125, 0.25, 0.5, 1, 2, 4]) / X.var(axis=0).sum()
    grid = {"C": [1, 10, 100, 1000], "gamma": widths}
    return {"tuned RBF SVM": GridSearchCV(SVC(), grid, cv=3 if len(X) > 2000 else 5, n_jobs=-1)}


def report(name: str, kind: str, splits: Iterable[tuple[int, Split]]) -> None:
    """Print one row: the mean accuracy over the splits, in per cent."""
    scores, seconds = defaultdict(list), []
    for seed, (X, y, *test) in splits:
        for n_sweeps in (JBDCClassifier().n_sweeps, 0):
            model = JBDCClassifier(n_sweeps=n_sweeps, warm_start=True, random_state=seed)
            began = time.perf_counter()
            model.fit(X, y)
            if n_sweeps:
                seconds.append(time.perf_counter() - began)
            for rule in RULES:
                if rule != model.rule:
                    model.set_params(rule=rule, n_sweeps=0).fit(X, y)
                scores[rule, n_sweeps > 0].append(model.score(*test))
        rivals = {"control": NoDictionaryControl(random_state=seed)} | peers(kind, X)
        for rival, estimator in rivals.items():
            scores[rival].append(estimator.fit(X, y).score(*test))
    mean = {key: f"{100 * np.mean(values):.1f}" for key, values in scores.items()}
    print_row(
        name,
        *(f"{mean[rule, True]} ({mean[rule, False]})" for rule in RULES),
        mean["control"],
        ", ".join(f"{rival} {mean[rival]}" for rival in rivals if rival != "control"),
        float(np.mean(seconds)),
    )


def main(folder: Path, parts: list[str]) -> None:
    print_header("data", *(f"{rule} (sweep 0)" for rule in RULES), "control", "peers", "fit, s")
    for kind, names in {"faces": ("yaleb", "ar"), "digits": ("usps", "digits")}.items():
        for name in names if kind in parts else ():
            report(name, kind, ((seed, few_shot(folder, name, seed)) for seed in SEEDS))
    for name in ("wine", "breast cancer", "vehicle") if "tables" in parts else ():
        folds = ((seed, fold) for seed in SEEDS for fold in table_folds(folder, name, seed))
        report(name, "tables", folds)
    if "full" in parts:
        report("usps, full split", "digits", ((seed, full_usps(folder)) for seed in SEEDS))


if __name__ == "__main__":
    arguments = command_line(__doc__, ["faces", "digits", "tables", "full"])
    main(arguments.folder, arguments.only)
