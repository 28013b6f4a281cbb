"""Shapes that have been slow: gaps in wide rows, many classes, long files and the kit's share."""

import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from grid_cells import Size, on_one_thread
from protocols import print_row
from sklearn.datasets import make_classification
from sklearn.svm import SVC, LinearSVC
from textbook import regression
from timing import compare, seconds

import bayesdict
from bayesdict import BetaProcessClassifier, M2DPMClassifier, verify


def fitting(kind: type, size: Size) -> partial:
    """A default fit on one thread."""
    return partial(on_one_thread(kind).fit, *size.table())


def one_row(kind: type, size: Size, gaps: float = 0) -> partial:
    """A default fit's prediction of one new row."""
    rows, _ = size._replace(gaps=gaps).table(seed=1)
    return partial(fitting(kind, size)().predict_proba, rows[:1])


def wide_gaps() -> None:
    for whitening in 0, 1:
        kind = partial(BetaProcessClassifier, whitening=whitening)
        narrow, wide = (one_row(kind, Size(100, L, 3), gaps=0.5) for L in (400, 4000))
        complete = one_row(kind, Size(100, 4000, 3))
        name = f"one row, half missing, whitening {whitening}"
        compare(f"{name}: 4000 columns / 400", "≤ 15", wide, narrow, 5)
        compare(f"{name}: 4000 columns / a complete row", "≤ 5", wide, complete, 5)
    fits = (fitting(BetaProcessClassifier, Size(100, 1000, 3, gaps)) for gaps in (0.1, 0))
    compare("class dictionaries, 100 × 1000: 10% gaps / none", "≤ 3", *fits, 3)


def many_classes() -> None:
    size = Size(1500, 20, 300)
    X, y = size.table()
    model, peer = fitting(BetaProcessClassifier, size)(), SVC().fit(X, y)
    jobs = partial(model.predict_proba, X[:1]), partial(peer.predict, X[:1])
    compare("one row, 300 classes: class dictionaries / SVC", "≤ 10", *jobs)
    with TemporaryDirectory() as folder:
        path = Path(folder, "model")

        def ours() -> None:
            bayesdict.save(model, path)
            bayesdict.load(path)

        def pickled() -> None:
            path.write_bytes(pickle.dumps(model))
            pickle.loads(path.read_bytes())

        compare("its save and load / pickle's", "≤ 5", ours, pickled, 3)


def more_rows() -> None:
    fits = (fitting(bayesdict.JBDCClassifier, Size(N, 20, 3)) for N in (5000, 500))
    compare("JBDC's fit: 5000 × 20 / 500 × 20", "≤ 12", *fits, 3)


def mixtures() -> None:
    kinds = bayesdict.GibbsISVMClassifier, M2DPMClassifier
    jobs = (one_row(partial(kind, held_out_trial=False), Size(500, 20, 3)) for kind in kinds)
    compare("one row, from 500 × 20: Gibbs-iSVM / M2DPM", "", *jobs)
    kinds = bayesdict.VariationalISVMClassifier, M2DPMClassifier
    tables = {
        "shared factors": Size(500, 200, 3).table(),
        "mostly noise": make_classification(
            500, 200, n_informative=20, n_classes=3, random_state=0
        ),
    }
    for name, table in tables.items():
        fits = (partial(kind(random_state=0).fit, *table) for kind in kinds)
        compare(f"a fit of 500 × 200, {name}: variational / M2DPM", "≤ 10", *fits, 3)


def widest() -> None:
    for n_classes in 2, 4:
        fits = (
            fitting(kind, Size(100, 10_000, n_classes)) for kind in (M2DPMClassifier, LinearSVC)
        )
        compare(f"a fit of 100 × 10,000, {n_classes} classes: M2DPM / LinearSVC", "≤ 30", *fits, 3)


def long_file() -> None:
    with TemporaryDirectory() as folder:
        path = Size(100_000, 10, 3).write(Path(folder, "table.csv"))
        jobs = partial(bayesdict.read_dataset, path), partial(pd.read_csv, path)
        compare("a CSV file of 100,000 × 10: read_dataset / pandas", "≤ 4", *jobs, 5)


def kits_share() -> None:
    """Record the calls that a check makes of the user's functions, and time as many alone."""
    calls = dict.fromkeys([regression.simulate, *regression.STEPS.values()], 0)

    def counted(function: Callable, *arguments: object) -> object:
        calls[function] += 1
        return function(*arguments)

    def users_calls() -> None:
        rng = np.random.default_rng(0)
        case = regression.simulate(rng)
        for function, count in calls.items():
            arguments = () if function is regression.simulate else case
            for _ in range(count):
                function(*arguments, rng)

    steps = {name: partial(counted, step) for name, step in regression.STEPS.items()}
    verify.check_sampler(partial(counted, regression.simulate), steps).assert_passed()
    check = partial(verify.check_sampler, regression.simulate, regression.STEPS)
    whole, users = np.median([(seconds(check), seconds(users_calls)) for _ in range(5)], axis=0)
    name = "check_sampler on three NumPy steps: the kit's share"
    print_row(name, f"{1 - users / whole:.2f}", "< 0.5", f"{1e3 * users:.0f} of {1e3 * whole:.0f}")


PARTS = {
    "wide-gaps": lambda arguments: wide_gaps(),
    "many-classes": lambda arguments: many_classes(),
    "more-rows": lambda arguments: more_rows(),
    "mixtures": lambda arguments: mixtures(),
    "widest": lambda arguments: widest(),
    "long-file": lambda arguments: long_file(),
    "kits-share": lambda arguments: kits_share(),
}
