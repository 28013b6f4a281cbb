"""The mixtures on wide data and with many classes."""

from functools import partial
from itertools import product

import numpy as np
from protocols import print_row
from sklearn.datasets import make_classification
from sklearn.svm import LinearSVC
from timing import compare, in_own_process, peak_megabytes, seconds

from bayesdict import GibbsISVMClassifier, M2DPMClassifier, VariationalISVMClassifier


def table(n_rows: int, n_columns: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Two clusters for each class in 20 of the columns, and noise in the others."""
    return make_classification(
        n_rows, n_columns, n_informative=20, n_classes=n_classes, random_state=0
    )


def apart(n_rows: int, n_columns: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """A cluster for each class. The gate finds these, where it lumps most of a ``table``."""
    rng, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    return rng.normal(size=(n_rows, n_columns)) + rng.normal(0, 0.5, (n_classes, n_columns))[y], y


def default_fit(kind: type, *shape: int) -> partial:
    """On one thread, so that no size gains from the cores."""
    model = kind(random_state=0)
    model.set_params(**{"n_threads": 1} if hasattr(model, "n_threads") else {})
    return partial(model.fit, *table(*shape))


def growth() -> None:
    for kind in GibbsISVMClassifier, M2DPMClassifier, VariationalISVMClassifier:
        for C in 2, 4:
            name = f"{kind.__name__}, 100 rows, {C} classes: 1500 columns / 150"
            compare(
                name, "≤ 15", default_fit(kind, 100, 1500, C), default_fit(kind, 100, 150, C), 3
            )


def widest() -> None:
    for C in 2, 4:
        fits = (default_fit(kind, 100, 10_000, C) for kind in (M2DPMClassifier, LinearSVC))
        compare(f"M2DPM / LinearSVC, 100 × 10,000, {C} classes", "≤ 30", *fits, 3)
        in_own_process(peak_memory, C)


def peak_memory(n_classes: int) -> None:
    default_fit(M2DPMClassifier, 100, 10_000, n_classes)()
    print_row(
        "that M2DPM fit's whole process at its peak, MB", round(peak_megabytes()), "< 400", ""
    )


def many_classes(n_columns: int) -> None:
    """Gibbs-iSVM's seconds on ten classes. Only several chains use threads."""
    fits = {"default fit": None, "one chain": 1}
    layouts = {"apart": apart, "overlapping": table}
    for fit, layout in product(fits, layouts):
        model = GibbsISVMClassifier(n_chains=fits[fit], random_state=0)
        X, y = layouts[layout](1000, n_columns, 10)
        taken = seconds(partial(model.fit, X, y))
        measure = f"Gibbs-iSVM, {fit}, 1000 × {n_columns}, 10 classes {layout}"
        print_row(measure, "", "", f"{1e3 * taken:.0f}")


PARTS = {
    "growth": lambda arguments: growth(),
    "widest": lambda arguments: widest(),
    "classes": lambda arguments: many_classes(50),
    "classes-wide": lambda arguments: many_classes(500),
}
