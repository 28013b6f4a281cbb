"""The grid's cells: everything that a user calls, each beside a yardstick that does a like job."""

import pickle
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.base import BaseEstimator
from sklearn.datasets import load_sample_image
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils import get_tags
from timing import RSS_UNIT, Job, PeakBytes

import bayesdict
from bayesdict import registry, verify
from bayesdict.verify.derivation.arrays import MOST_CORRELATED

# The yardstick of a command: a script that reads the file, fits an SVM and predicts.
SCRIPT = """import sys, pandas, sklearn.svm
X = pandas.read_csv(sys.argv[1]).fillna(0)
y = X.pop("label")
sklearn.svm.SVC().fit(X, y).predict(X)"""
# A child begins with its parent's peak, so a small parent stands between.
LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


class Size(NamedTuple):
    """The shape of a table, and the share of its cells that are missing."""

    rows: int
    columns: int
    classes: int
    gaps: float = 0.0

    def table(self, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Two clusters with opposite rules, in columns that share three factors.

        Each seed has new rows. No one linear rule will do, so the mixtures predict as mixtures.
        """
        model, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
        centres = model.normal(0, 2 / np.sqrt(self.columns), (self.classes, self.columns))
        loadings = model.normal(0, 0.5, (3, self.columns))
        y = np.arange(self.rows) % self.classes
        noise = rng.normal(size=(self.rows, self.columns))
        side = rng.choice([-1, 1], (self.rows, 1))
        offset = model.normal(0, 4 / np.sqrt(self.columns), self.columns)
        X = side * (offset + centres[y]) + rng.normal(size=(self.rows, 3)) @ loadings + noise
        return np.where(rng.random(X.shape) < self.gaps, np.nan, X), y

    def write(self, path: Path) -> Path:
        """The table as a CSV file."""
        X, y = self.table()
        pd.DataFrame(X.round(5)).add_prefix("v").assign(label=y).to_csv(path, index=False)
        return path


TINY = Size(30, 2, 2)
#: A name, our job and the yardstick's. A cell may need the jobs of those before it to have run.
Cells = Iterator[tuple[str, Job, Job]]


def on_one_thread(kind: type) -> BaseEstimator:
    """An estimator with its defaults, a seed and one thread."""
    model = kind(random_state=0)
    return model.set_params(n_threads=1) if hasattr(model, "n_threads") else model


def estimator_cells(name: str, size: Size, folder: Path) -> Cells:
    """Every method of one estimator with its defaults, on one thread."""
    model = on_one_thread(registry.estimator_class(name))
    if size.gaps and not get_tags(model).input_tags.allow_nan:
        return
    (X, y), (new, _) = size.table(), size.table(seed=1)
    dictionary = MiniBatchDictionaryLearning(64, max_iter=10, random_state=0)
    coder = make_pipeline(SimpleImputer(), dictionary)
    peer = make_pipeline(SimpleImputer(), SVC()) if size.gaps else SVC()
    if not hasattr(model, "predict_proba"):
        peer = coder
    yield "fit", partial(model.fit, X, y), partial(peer.fit, X, y)
    if hasattr(model, "predict_proba"):
        # The row with the most gaps, so that one row never has none.
        one = new[[np.isnan(new).sum(axis=1).argmax()]]
        for cell, rows in {"predict_proba, one row": one, "predict_proba": new}.items():
            yield cell, partial(model.predict_proba, rows), partial(peer.decision_function, rows)
    if hasattr(model, "transform"):
        yield "transform", partial(model.transform, new), partial(coder.fit(X).transform, new)
    if hasattr(model, "impute") and size.gaps:
        yield "impute", partial(model.impute, new), partial(KNNImputer().fit(X).transform, new)
    ours, theirs = folder / "model", folder / "pickle"
    yield "save", partial(bayesdict.save, model, ours), partial(write_pickle, model, theirs)
    yield "load", partial(bayesdict.load, ours), lambda: pickle.loads(theirs.read_bytes())


def write_pickle(model: object, path: Path) -> None:
    path.write_bytes(pickle.dumps(model))


def reader_cells(size: Size, folder: Path) -> Cells:
    """A clean CSV file with thirty times the table's rows."""
    path = size._replace(rows=30 * size.rows).write(folder / "table.csv")
    yield "CSV", partial(bayesdict.read_dataset, path), partial(pd.read_csv, path)


def check_cells(size: Size, folder: Path) -> Cells:
    """The checks of a small regression, each beside 4096 simulations and sweeps of it."""
    if size.gaps:
        return
    n, p = size.rows // 25, max(size.columns // 8, 2)
    X = np.random.default_rng(0).normal(size=(n, p))

    def simulate(rng: np.random.Generator) -> tuple[dict, np.ndarray]:
        state = {"w": rng.normal(size=p), "noise": rng.gamma(3, 1 / 2)}
        return state, rng.normal(X @ state["w"], state["noise"] ** -0.5)

    def log_joint(state: dict, y: np.ndarray) -> float:
        w, noise = state["w"], state["noise"]
        return (2 + n / 2) * np.log(noise) - noise * (2 + np.sum((y - X @ w) ** 2) / 2) - w @ w / 2

    def weights(state: dict, y: np.ndarray) -> bayesdict.core.MultivariateNormal:
        precision = np.eye(p) + state["noise"] * X.T @ X
        mean = np.linalg.solve(precision, state["noise"] * X.T @ y)
        return bayesdict.core.MultivariateNormal(mean, precision)

    def sweep(state: dict, y: np.ndarray, rng: np.random.Generator) -> None:
        state["w"] = weights(state, y).draw(rng)
        state["noise"] = rng.gamma(3 + n / 2) / (2 + np.sum((y - X @ state["w"]) ** 2) / 2)

    def bare() -> None:
        for _ in range(4096):
            sweep(*simulate(rng), rng)

    def summaries(state: dict, y: np.ndarray) -> dict:
        return {"noise": state["noise"], "misfit": np.mean((y - X @ state["w"]) ** 2)}

    rng = np.random.default_rng(0)
    cases = [simulate(rng) for _ in range(3)]
    jobs = {
        verify.check_sampler: (simulate, {"sweep": sweep}),
        verify.check_invariance: (simulate, sweep, summaries),
        verify.check_conditional: (log_joint, weights, "w", cases),
        verify.derive: (log_joint, "w", cases),
    }
    if p > MOST_CORRELATED:
        del jobs[verify.derive]
    for check, arguments in jobs.items():
        yield check.__name__, partial(check, *arguments), bare


def command(folder: Path, *words: str) -> Job:
    """A job that runs Python with these words, and returns that process's peak memory."""

    def run() -> PeakBytes:
        line = [sys.executable, "-c", LAUNCHER, sys.executable, *words]
        done = subprocess.run(line, cwd=folder, capture_output=True, check=True)
        return PeakBytes(int(done.stdout) * RSS_UNIT)

    return run


def svm_script(size: Size, folder: Path) -> Job:
    """Write table.csv, and return the yardstick that reads it."""
    size.write(folder / "table.csv")
    return command(folder, "-c", SCRIPT, "table.csv")


def table_command_cells(size: Size, folder: Path) -> Cells:
    """The commands that read a table, from start to end."""
    script = svm_script(size, folder)
    lines = "fit table.csv -o model", "predict model table.csv", "evaluate table.csv"
    for line in lines:
        yield line.split()[0], command(folder, "-m", "bayesdict", *line.split()), script


def picture_command_cells(size: Size, folder: Path) -> Cells:
    """The commands that restore a picture, which has as many pixels as the table has cells."""
    if size.gaps:
        return
    side = round((size.rows * size.columns) ** 0.5)
    rng = np.random.default_rng(0)
    grey = load_sample_image("china.jpg")[:side, :side].mean(axis=2)
    noisy = rng.normal(grey, 20).clip(0, 255)
    Image.fromarray(noisy.astype(np.uint8)).save(folder / "noisy.png")
    Image.fromarray(rng.random(grey.shape) < 0.5).save(folder / "mask.png")
    start_up = svm_script(TINY, folder)
    lines = "denoise noisy.png --overwrite", "inpaint noisy.png --mask mask.png --overwrite"
    for line in lines:
        yield line.split()[0], command(folder, "-m", "bayesdict", *line.split()), start_up


def fixed_command_cells(size: Size, folder: Path) -> Cells:
    """The commands whose work has no size."""
    start_up = svm_script(TINY, folder)
    answer = Path(__file__).parents[1] / "docs" / "course" / "code" / "ex13_solution.py"
    for words in ["--help"], ["demo"], ["verify"], ["vectors"], ["check", str(answer)]:
        yield words[0], command(folder, "-m", "bayesdict", *words), start_up
