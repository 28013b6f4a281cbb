"""The rivals and the scores behind ``bayesdict evaluate``."""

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
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC

from bayesdict import BetaProcessClassifier, JBDCClassifier
from bayesdict.bars import showing
from bayesdict.cli.data import rows_of
from bayesdict.cli.models import fit_model
from bayesdict.cli.splits import Split, whole_group_splits
from bayesdict.cli.statement import SplitFacts, facts_of
from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.labels import number_classes
from bayesdict.core.progress import stage
from bayesdict.estimators.folds import group_rows
from bayesdict.estimators.scaling import choose_scaling
from bayesdict.io import Dataset
from bayesdict.jbdc import NoDictionaryControl

# A kernel SVM's time grows with the square of the rows, and beta-process holds eight chains' codes.
MOST_ROWS_FOR_SLOW_RIVALS = 20_000
PLATT_FOLDS = 3


class PlattSVM(CalibratedClassifierCV):
    """An SVM with Platt's probabilities, which leave its own decisions as they are."""

    def predict(self, X: Floats) -> Integers:
        return self.calibrated_classifiers_[0].estimator.predict(X)


def rivals_of(model: Any, X: Floats, y: Integers, groups: Any, seed: int) -> dict[str, Any]:
    """The control and the baselines, set up from the training rows alone.

    ``model`` decides which of them appear, but none of its choices reaches them.
    """
    _, labels = np.unique(y, return_inverse=True)
    groups = group_rows(X, groups, labels)
    scaling = choose_scaling("auto", X, labels, groups).value

    def prepared(classifier: Any) -> Any:
        lengths = [Normalizer()] if scaling == "rows" else []
        imputer = SimpleImputer(keep_empty_features=True)
        return make_pipeline(imputer, *lengths, StandardScaler(), classifier)

    rivals: dict[str, Any] = {}
    is_small = len(X) <= MOST_ROWS_FOR_SLOW_RIVALS
    if isinstance(model, JBDCClassifier | BetaProcessClassifier):
        control = NoDictionaryControl(random_state=seed, scaling=model.scaling)
        rivals["control: no dictionary"] = control
    if is_small and not isinstance(model, BetaProcessClassifier):
        rivals["beta-process"] = BetaProcessClassifier(random_state=seed)
    rivals["logistic regression"] = prepared(LogisticRegression(max_iter=1000))
    if is_small:
        rivals["RBF SVM"] = prepared(_svm(labels, groups, seed))
    rivals["random forest"] = prepared(RandomForestClassifier(random_state=seed, n_jobs=-1))
    return rivals | {"the largest class": DummyClassifier()}


def _svm(labels: Integers, groups: Integers, seed: int) -> Any:
    """The SVM, with probabilities if every inner split has all the classes to train on."""
    svm = SVC(C=10)
    splits = whole_group_splits(labels, groups, PLATT_FOLDS, np.random.default_rng(seed))
    if all(np.isin(labels, labels[train]).all() for train, _ in splits):
        return PlattSVM(svm, cv=splits, ensemble=False)
    return svm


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

    def given_groups(rows: Integers) -> Any:
        return None if dataset.groups is None else dataset.groups[rows]

    def enter(name: str, entrant: Any, train: Integers, test: Integers) -> Any:
        began = time.perf_counter()
        with stage(name):
            fit_model(entrant, X.take(train, axis=0), y[train], given_groups(train))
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
            rivals = rivals_of(model, dataset.X[train], y[train], given_groups(train), seed)
            for rival in rivals.items():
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
