"""The measures of ``bayesdict evaluate``, and the table and the predictions that it writes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.metrics import accuracy_score, f1_score, log_loss, recall_score, roc_auc_score

from bayesdict.cli.spreadsheet import Row
from bayesdict.core.arrays import Floats, Integers
from bayesdict.io import Dataset

Scores = dict[str, float | list[float | None] | None]
PERCENTAGES = {
    "accuracy": "accuracy %",
    "balanced_accuracy": "balanced %",
    "macro_f1": "macro-F1 %",
}
HEADINGS = PERCENTAGES | {"auc": "AUC", "log_loss": "log loss"}


class Trial(NamedTuple):
    """What one classifier said of one split's test rows. Classes go by their numbers."""

    rows: Integers
    true: Integers
    predicted: Integers
    probabilities: Floats | None  #: None if it gives none.
    seconds: float


def summarise(trials: list[Trial], n_classes: int) -> Scores:
    """Each measure's mean, standard deviation and value in each split, or None if it has none."""
    by_split = [_measure(trial, n_classes) for trial in trials]
    scores: Scores = {}
    for name in by_split[0]:
        values = [measures[name] for measures in by_split]
        scores |= {name: None, f"{name}_std": None, f"{name}_by_split": values}
        if None not in values:
            scores[name] = np.array(values).mean()
            if len(values) > 1:
                scores[f"{name}_std"] = np.array(values).std(ddof=1)
    return scores | {"seconds": float(np.mean([trial.seconds for trial in trials]))}


def _measure(trial: Trial, n_classes: int) -> dict[str, float | None]:
    _, true, predicted, probabilities, _ = trial
    tested_classes = np.unique(true)
    measures = {
        "accuracy": accuracy_score(true, predicted),
        "balanced_accuracy": recall_score(true, predicted, labels=tested_classes, average="macro"),
        "macro_f1": f1_score(true, predicted, average="macro"),
        "log_loss": None,
    }
    if n_classes == 2:
        measures["auc"] = None
    if probabilities is not None:
        measures["log_loss"] = log_loss(true, probabilities, labels=np.arange(n_classes))
        if n_classes == len(tested_classes) == 2:
            measures["auc"] = roc_auc_score(true, probabilities[:, 1])
    return measures


def table(scores: dict[str, Scores]) -> str:
    """A line for each classifier, and a column for each measure."""
    first = next(iter(scores.values()))
    measures = [measure for measure in HEADINGS if measure in first]
    lines = [["", *(HEADINGS[measure] for measure in measures), "seconds"]]
    for name, score in scores.items():
        cells = [_cell(score, measure) for measure in measures]
        lines.append([name, *cells, f"{score['seconds']:.2f}"])
    name_width, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join(["", name.ljust(name_width), *map(str.rjust, cells, widths)])
        for name, *cells in lines
    )


def _cell(score: Scores, measure: str) -> str:
    figures = [x for x in (score[measure], score[f"{measure}_std"]) if isinstance(x, float)]
    if not figures:
        return "none"
    if measure in PERCENTAGES:
        return " ± ".join(f"{100 * figure:4.1f}" for figure in figures)
    return " ± ".join(f"{figure:.3f}" for figure in figures)


def prediction_rows(
    trials: dict[str, list[Trial]], classes: list[str | int], dataset: Dataset
) -> Iterator[Row]:
    """A header, and then a line for each classifier, split and test row."""
    identifiers = {"row": dataset.row_numbers.tolist()}
    if dataset.ids is not None:
        identifiers["id"] = dataset.ids.tolist()
    yield ["model", "fold", *identifiers, "label", "prediction", *(f"p({c})" for c in classes)]
    for name, splits in trials.items():
        for fold, trial in enumerate(splits, start=1):
            for i, row in enumerate(trial.rows):
                which = [column[row] for column in identifiers.values()]
                labels = [classes[trial.true[i]], classes[trial.predicted[i]]]
                chances = [""] * len(classes)
                if trial.probabilities is not None:
                    chances = trial.probabilities[i].tolist()
                yield [name, fold, *which, *labels, *chances]
