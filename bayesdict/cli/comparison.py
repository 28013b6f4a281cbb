"""The rivals of ``bayesdict evaluate``, and the fitting of every classifier to every split."""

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
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC

from bayesdict import BetaProcessClassifier, JBDCClassifier
from bayesdict.bars import showing
from bayesdict.cli.data import rows_of
from bayesdict.cli.models import fit_model
from bayesdict.cli.scores import Scores, Trial, summarise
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


def rivals_of(models: list[Any], X: Floats, y: Integers, groups: Any, seed: int) -> dict[str, Any]:
    """The control and the baselines, set up from the training rows alone.

    ``models`` decide which of them appear, but none of their choices reaches them.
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
    dictionaries = [m for m in models if isinstance(m, JBDCClassifier | BetaProcessClassifier)]
    if dictionaries:
        control = NoDictionaryControl(random_state=seed, scaling=dictionaries[0].scaling)
        rivals["control: no dictionary"] = control
    if is_small and not any(isinstance(model, BetaProcessClassifier) for model in models):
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


class Comparison(NamedTuple):
    """What :func:`compare` found."""

    trials: dict[str, list[Trial]]  #: For each model and rival, and each split.
    scores: dict[str, Scores]  #: For each model and rival.
    classes: list[Any]
    facts: dict[str, list[SplitFacts]]  #: For each model, and each split.

    def confusion(self, name: str) -> Integers:
        """One classifier's confusion matrix, over all the splits."""
        true = np.concatenate([trial.true for trial in self.trials[name]])
        predicted = np.concatenate([trial.predicted for trial in self.trials[name]])
        return confusion_matrix(true, predicted, labels=np.arange(len(self.classes)))


def compare(models: dict[str, Any], dataset: Dataset, splits: list[Split], seed: int) -> Comparison:
    """Fit the models and the rivals on each split. All choices are made from its training rows."""
    classes, y = number_classes("The label", dataset.y)
    X = rows_of(dataset, dataset.feature_names)
    facts = defaultdict(list)
    trials = defaultdict(list)

    def given_groups(rows: Integers) -> Any:
        return None if dataset.groups is None else dataset.groups[rows]

    def enter(name: str, entrant: Any, train: Integers, test: Integers) -> Any:
        began = time.perf_counter()
        with stage(name):
            try:
                fit_model(entrant, X.take(train, axis=0), y[train], given_groups(train))
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from error
            with stage("scoring"):
                answers = _predict(entrant, X.take(test, axis=0), len(classes))
        trials[name].append(Trial(test, y[test], *answers, time.perf_counter() - began))
        return entrant

    with warnings.catch_warnings(), showing(True), stage("evaluating", len(splits), "split") as bar:
        warnings.filterwarnings("ignore", category=ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        for train, test in splits:
            for name, model in models.items():
                fitted = enter(name, clone(model), train, test)
                facts[name].append(facts_of(fitted))
                if getattr(model, "n_sweeps", 0):
                    enter(f"{name} at sweep 0", clone(model).set_params(n_sweeps=0), train, test)
            groups = given_groups(train)
            rivals = rivals_of(list(models.values()), dataset.X[train], y[train], groups, seed)
            for rival in rivals.items():
                enter(*rival, train, test)
            bar.advance()
        scores = {name: summarise(each, len(classes)) for name, each in trials.items()}
    return Comparison(trials, scores, classes.tolist(), facts)


def _predict(entrant: Any, X: Any, n_classes: int) -> tuple[Integers, Floats | None]:
    """The classes, and the probabilities if it gives any. A class that training lacked gets 0."""
    if not hasattr(entrant, "predict_proba"):
        return entrant.predict(X), None
    probabilities = np.zeros((len(X), n_classes))
    probabilities[:, entrant.classes_] = entrant.predict_proba(X)
    # Ours predict their most probable class, and can be slow to ask twice.
    predicted = probabilities.argmax(axis=1) if hasattr(entrant, "plan_") else entrant.predict(X)
    return predicted, probabilities
