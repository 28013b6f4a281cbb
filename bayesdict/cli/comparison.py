"""The splits, the rivals and the scores behind ``bayesdict evaluate``."""

import time
import warnings
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, log_loss
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC

from bayesdict import BetaProcessClassifier, JBDCClassifier
from bayesdict.bars import showing
from bayesdict.cli.data import rows_of
from bayesdict.cli.options import tell
from bayesdict.cli.statement import SplitFacts, facts_of
from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.labels import number_classes
from bayesdict.core.progress import stage
from bayesdict.io import Dataset
from bayesdict.io.messages import counted, quoted
from bayesdict.jbdc import NoDictionaryControl

Split = tuple[Integers, Integers]
# A kernel SVM's time grows with the square of the rows, and beta-process holds eight chains' codes.
MOST_ROWS_FOR_SLOW_RIVALS = 20_000
PLATT_FOLDS = 3


def split(
    dataset: Dataset, n_splits: int, per_class: int | None, seed: int
) -> tuple[str, list[Split]]:
    """The protocol in words, and each split's training and test rows."""
    classes, y = number_classes("The label", dataset.y)
    sizes = np.bincount(y)
    rarest = classes.tolist()[sizes.argmin()]
    smallest = f"the class {quoted(rarest)} has {counted(sizes.min(), 'row')}"
    _warn_of_repeated_ids(dataset)
    if per_class:
        if sizes.min() <= per_class:
            raise ValueError(f"--per-class {per_class} leaves no row to test: {smallest}.")
        rng = np.random.default_rng(seed)
        splits = [_few_shot(y, per_class, rng) for _ in range(n_splits)]
        size = counted(per_class, "row")
        return f"{n_splits} random splits, training on {size} of each class", splits
    groups, protocol = dataset.groups, f"{n_splits}-fold cross-validation, stratified"
    if sizes.max() < n_splits:
        raise ValueError(f"No class has {n_splits} rows. Lower --folds, or choose another --label.")
    if groups is not None:
        protocol += f", keeping each of {len(set(groups))} groups whole"
        if len(set(groups)) < n_splits:
            raise ValueError(f"There are {len(set(groups))} groups; lower --folds to that or less.")
    if sizes.min() < n_splits:
        tell(f"Some folds will lack a class: {smallest}.")
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    with warnings.catch_warnings(action="ignore"):
        folds = kind(n_splits, shuffle=True, random_state=seed).split(y, y, groups)
        splits = [(train, test) for train, test in folds if len(test)]
    if any(len(set(y[train])) < 2 for train, _ in splits):
        raise ValueError(
            "A split leaves one class to train on: the others have too few rows or groups."
        )
    return protocol, splits


def _warn_of_repeated_ids(dataset: Dataset) -> None:
    """A subject on both sides of a split flatters every classifier."""
    if dataset.groups is not None:
        return
    names = [name for name in dataset.others if name.casefold() in ("group", "groups")]
    if dataset.ids is not None and len(set(dataset.ids)) < len(dataset.ids):
        names.append(dataset.id_name or "id")
    if names:
        tell(f"Some rows share a value of {quoted(names[0])}. If they are related, give --groups.")


def _few_shot(y: Integers, per_class: int, rng: np.random.Generator) -> Split:
    picks = [rng.permutation(np.flatnonzero(y == c))[:per_class] for c in range(y.max() + 1)]
    return np.concatenate(picks), np.setdiff1d(np.arange(len(y)), picks)


class PlattSVM(CalibratedClassifierCV):
    """An SVM with Platt's probabilities, which leave its own decisions as they are."""

    def predict(self, X: Floats) -> Integers:
        return self.calibrated_classifiers_[0].estimator.predict(X)


def rivals_of(model: Any, X: Floats, y: Integers, seed: int) -> dict[str, Any]:
    """The control and the baselines for a model fitted to ``y``, untuned, each prepared for X."""
    scaling = model.plan_.scaling

    def prepared(classifier: Any) -> Any:
        imputer = [SimpleImputer(keep_empty_features=True)] if np.isnan(X).any() else []
        lengths = [Normalizer()] if scaling == "rows" else []
        return make_pipeline(*imputer, *lengths, StandardScaler(), classifier)

    rivals: dict[str, Any] = {}
    is_small = len(X) <= MOST_ROWS_FOR_SLOW_RIVALS
    shared: dict[str, Any] = {"random_state": seed}
    if isinstance(model, JBDCClassifier | BetaProcessClassifier):
        shared["scaling"] = scaling
        rivals["control: no dictionary"] = NoDictionaryControl(**shared)
    if is_small and not isinstance(model, BetaProcessClassifier):
        rivals["beta-process"] = BetaProcessClassifier(**shared)
    rivals["logistic regression"] = prepared(LogisticRegression(max_iter=1000))
    if is_small:
        # Platt's fit needs held-out rows of every class.
        svm, n_folds = SVC(C=10), min(np.unique_counts(y).counts.min(), PLATT_FOLDS)
        svm = PlattSVM(svm, cv=n_folds, ensemble=False) if n_folds > 1 else svm
        rivals["RBF SVM"] = prepared(svm)
    rivals["random forest"] = prepared(RandomForestClassifier(random_state=seed, n_jobs=-1))
    return rivals | {"the largest class": DummyClassifier()}


class Trial(NamedTuple):
    """How one entrant did on one split."""

    confusion: Integers
    log_loss: float | None  #: None if it gives no probabilities.
    seconds: float


class Comparison(NamedTuple):
    """What :func:`compare` found."""

    scores: dict[str, dict[str, Any]]  #: For each entrant.
    confusion: Integers  #: The model's, over all splits.
    classes: list[Any]
    facts: list[SplitFacts]  #: The model's, for each split.


def compare(name: str, model: Any, dataset: Dataset, splits: list[Split], seed: int) -> Comparison:
    """Fit the model and its rivals on each split. All choices are made from its training rows."""
    classes, y = number_classes("The label", dataset.y)
    X, facts, trials = rows_of(dataset, dataset.feature_names), [], defaultdict(list)

    def enter(name: str, entrant: Any, train: Integers, test: Integers) -> Any:
        began = time.perf_counter()
        with stage(name):
            entrant.fit(X.take(train, axis=0), y[train])
            with stage("scoring"):
                scored = _score(entrant, X.take(test, axis=0), y[test], len(classes))
        trials[name].append(Trial(*scored, time.perf_counter() - began))
        return entrant

    with warnings.catch_warnings(), showing(True), stage("evaluating", len(splits), "split") as bar:
        warnings.filterwarnings("ignore", category=ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        for train, test in splits:
            fitted = enter(name, clone(model), train, test)
            facts.append(facts_of(fitted))
            if getattr(model, "n_sweeps", 0):
                enter(f"{name} at sweep 0", clone(model).set_params(n_sweeps=0), train, test)
            for rival in rivals_of(fitted, dataset.X, y[train], seed).items():
                enter(*rival, train, test)
            bar.advance()
    confusion = np.sum([trial.confusion for trial in trials[name]], axis=0)
    scores = {entrant: _summarise(each) for entrant, each in trials.items()}
    return Comparison(scores, confusion, classes.tolist(), facts)


def _score(entrant: Any, X: Any, y: Integers, n_classes: int) -> tuple[Integers, float | None]:
    """The confusion matrix and the log loss. A class that training lacked has the probability 0."""
    loss, labels = None, np.arange(n_classes)
    if hasattr(entrant, "predict_proba"):
        probabilities = np.zeros((len(y), n_classes))
        probabilities[:, entrant.classes_] = entrant.predict_proba(X)
        loss = log_loss(y, probabilities, labels=labels)
    # Ours predict their most probable class, and can be slow to ask twice.
    predicted = probabilities.argmax(axis=1) if hasattr(entrant, "plan_") else entrant.predict(X)
    return confusion_matrix(y, predicted, labels=labels), loss


def _summarise(trials: list[Trial]) -> dict[str, Any]:
    matrices = np.array([trial.confusion for trial in trials])
    right, sizes = matrices.diagonal(axis1=1, axis2=2), matrices.sum(axis=2)
    measures = {
        "accuracy": (right.sum(axis=1) / sizes.sum(axis=1)).tolist(),
        "balanced_accuracy": np.mean(right / sizes.clip(1), axis=1, where=sizes > 0).tolist(),
        "log_loss": [trial.log_loss for trial in trials],
    }
    scores: dict[str, Any] = {}
    for name, values in measures.items():
        mean, std = (None, None) if None in values else (np.mean(values), np.std(values, ddof=1))
        scores |= {name: mean, f"{name}_std": std, f"{name}_by_split": values}
    return scores | {"seconds": np.mean([trial.seconds for trial in trials])}
