"""Loading the benchmark data sets, and the ways they are split."""

import argparse
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler, normalize

Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

BUNDLED = {
    "digits": datasets.load_digits,
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
    "breast cancer": datasets.load_breast_cancer,
}
ROWS_PER_CLASS = {"yaleb": 15, "ar": 7, "usps": 30, "digits": 30}


def command_line(description: str | None, parts: list[str], **options: dict) -> argparse.Namespace:
    """The arguments that every benchmark takes, a data folder and its parts, and any options."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="folder of .npz files, each with X and y")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="parts to run")
    for name, settings in options.items():
        parser.add_argument(f"--{name}", **settings)
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    return arguments


def load(folder: Path, name: str) -> dict[str, np.ndarray]:
    """The arrays of one data set, from scikit-learn or from the folder."""
    if name in BUNDLED:
        return dict(zip("Xy", BUNDLED[name](return_X_y=True), strict=True))
    with np.load(folder / f"{name}.npz") as arrays:
        return {**arrays, "X": arrays["X"].astype(float)}


def split(X: np.ndarray, y: np.ndarray, is_train: np.ndarray) -> Split:
    """Training rows, their labels, test rows, their labels."""
    return X[is_train], y[is_train], X[~is_train], y[~is_train]


def few_shot(folder: Path, name: str, seed: int, per_class: int | None = None) -> Split:
    """Rows of unit length, with a few random rows of each class for training."""
    data, rng = load(folder, name), np.random.default_rng(seed)
    X, y, n = normalize(data["X"]), data["y"], per_class or ROWS_PER_CLASS[name]
    train = np.concatenate([rng.permutation(np.flatnonzero(y == c))[:n] for c in np.unique(y)])
    test = np.setdiff1d(np.arange(len(y)), train)
    return X[train], y[train], X[test], y[test]


def full_usps(folder: Path) -> Split:
    """The usual split of usps, with rows of unit length."""
    data = load(folder, "usps")
    return split(normalize(data["X"]), data["y"], data["is_train"].astype(bool))


def standardised(X_train: np.ndarray, y_train: np.ndarray, X: np.ndarray, y: np.ndarray) -> Split:
    """A split with its columns standardised by the training rows."""
    scaler = StandardScaler().fit(X_train)
    return scaler.transform(X_train), y_train, scaler.transform(X), y


def table_folds(folder: Path, name: str, seed: int) -> list[Split]:
    """Five stratified folds of a table, standardised."""
    data = load(folder, name)
    X, y = data["X"], data["y"]
    folds = StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y)
    return [standardised(X[train], y[train], X[test], y[test]) for train, test in folds]


def print_row(*cells: object) -> None:
    """One line of a Markdown table."""
    texts = [f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(texts) + " |", flush=True)


def print_header(*cells: str) -> None:
    """The first two lines of a Markdown table."""
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
