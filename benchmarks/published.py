"""Our figures beside published ones, each under its source's protocol."""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from dictlearn import classification as rivals
from isvm_accuracy import seconds_to_fit
from protocols import command_line, load, print_header, print_row, split
from published_simulations import simulations
from scipy.linalg import solve
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize, scale

from bayesdict import JBDCClassifier, M2DPMClassifier
from bayesdict.isvm import summarise_clusters

# Cai and Yin's penalties for CRC, and the accuracies that they print.
CRC_PENALTY = {"yaleb": 0.001, "ar": 0.0014}
PUBLISHED = {
    "yaleb": {"JBDC": "94.74 ± 0.83", "CRC": "94.77 ± 0.48", "D-KSVD": "90.79", "LC-KSVD": "91.48"},
    "ar": {"JBDC": "90.97 ± 0.79", "CRC": "92.04 ± 0.83", "D-KSVD": "90.31", "LC-KSVD": "89.31"},
}


class CollaborativeClassifier(ClassifierMixin, BaseEstimator):
    """CRC: ridge-code a row on all the training rows, and see whose rows explain it best."""

    def __init__(self, penalty: float) -> None:
        self.penalty = penalty

    def fit(self, X: np.ndarray, y: np.ndarray) -> "CollaborativeClassifier":
        self.atoms_ = X
        self.classes_, self.atom_classes_ = np.unique(y, return_inverse=True)
        self.encoder_ = solve(X @ X.T + self.penalty * np.eye(len(X)), X, assume_a="pos")
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        codes = X @ self.encoder_.T
        misfits = []
        for c in range(len(self.classes_)):
            own = self.atom_classes_ == c
            residuals = X - codes[:, own] @ self.atoms_[own]
            lengths = np.linalg.norm(codes[:, own], axis=1)
            misfits.append(np.linalg.norm(residuals, axis=1) / lengths)
        return self.classes_[np.argmin(misfits, axis=0)]


def face_entrants(name: str, seed: int, y: np.ndarray) -> dict[str, BaseEstimator]:
    """The methods for one split. Each rival has an atom for each training row."""
    per_person = len(y) // len(np.unique(y))
    entrants = {
        "JBDC": JBDCClassifier(rule="linear", random_state=seed),
        "JBDC, sweep 0": JBDCClassifier(rule="linear", n_sweeps=0, random_state=seed),
        "CRC": CollaborativeClassifier(CRC_PENALTY[name]),
    }
    # The slow rivals get only the first split. DPL is slow only with AR's 100 people.
    if seed == 0 or name == "yaleb":
        entrants["DPL"] = rivals.DPLClassifier(per_person, random_state=seed)
    if seed == 0:
        # LC-KSVD's trained start allows a code no more atoms than one person has.
        settings = {"n_nonzero_coefs": per_person, "init_method": "trained", "random_state": seed}
        entrants["D-KSVD"] = rivals.DDLClassifier(len(y), **settings)
        entrants["LC-KSVD"] = rivals.LCDLClassifier(per_person, **settings)
    return entrants


def mean_and_deviation(values: np.ndarray) -> str:
    """The mean over the splits, and their standard deviation if there are several."""
    if len(values) == 1:
        return f"{values[0]:.2f}"
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1):.2f}"


def faces(folder: Path, name: str) -> None:
    """Accuracy and time on Cai and Yin's ten splits of one set of faces."""
    data = load(folder, name)
    rows = normalize(data["X"])
    with np.load(folder / "published_splits.npz") as splits:
        training_masks = splits[name]

    accuracies = defaultdict(list)
    seconds = defaultdict(list)
    for seed, is_train in enumerate(training_masks):
        X, y, X_test, y_test = split(rows, data["y"], is_train)
        for method, model in face_entrants(name, seed, y).items():
            seconds[method].append(seconds_to_fit(model, X, y))
            accuracies[method].append(100 * model.score(X_test, y_test))

    print_header(name, "splits", "published", "here", "JBDC's lead", "CPU seconds to fit")
    for method, values in accuracies.items():
        lead = np.subtract(accuracies["JBDC"][: len(values)], values)
        print_row(
            method,
            len(values),
            PUBLISHED[name].get(method, ""),
            mean_and_deviation(np.array(values)),
            mean_and_deviation(lead),
            f"{np.mean(seconds[method]):.2f}",
        )


def race(folder: Path, name: str) -> None:
    """Default JBDC and every classifier of dictlearn, to fit and predict the first split."""
    data = load(folder, name)
    with np.load(folder / "published_splits.npz") as splits:
        X, y, X_test, y_test = split(normalize(data["X"]), data["y"], splits[name][0])
    per_person = len(y) // len(np.unique(y))
    # The rows have unit length, so the kernel's default width would be far too large.
    sparse = {"n_nonzero_coefs": per_person, "gamma": 1, "random_state": 0}
    entrants = {"JBDC, default": JBDCClassifier(n_threads=1, random_state=0)}
    entrants |= face_entrants(name, 0, y) | {
        "SRC": rivals.SRCClassifier(n_nonzero_coefs=30),
        "kernel SRC": rivals.KernelSRCClassifier(n_nonzero_coefs=30, gamma=1),
        "kernel DPL": rivals.KernelDPLClassifier(per_person, gamma_kernel=1, random_state=0),
        "kernel D-KSVD": rivals.KernelDDLClassifier(len(y), **sparse),
        "kernel LC-KSVD": rivals.KernelLCDLClassifier(per_person, **sparse),
    }
    print_header(name, "accuracy", "CPU seconds to fit and predict")
    for method, model in entrants.items():
        began = time.process_time()
        accuracy = model.fit(X, y).score(X_test, y_test)
        print_row(method, 100 * accuracy, f"{time.process_time() - began:.2f}")


def parkinsons_clusters(folder: Path) -> None:
    """The poster's third table: the age and the stage of disease in each of M2DPM's clusters."""
    voices = pd.read_csv(folder / "raw" / "parkinsons.data")
    subjects = pd.read_csv(folder / "parkinsons_subjects.csv", index_col="subject")
    speakers = voices.pop("name").str.extract(r"_(S\d+)_", expand=False)
    status = voices.pop("status")
    # A healthy speaker counts as stage 0. One patient is not listed, and so stays missing.
    side = subjects[["age", "stage"]].fillna({"stage": 0}).reindex(speakers)
    components = PCA(10).fit_transform(scale(voices))

    descents = [M2DPMClassifier(n_starts=0, random_state=seed) for seed in range(10)]
    for seed, model in enumerate(descents):
        sizes = model.fit(components, status).cluster_sizes_
        print(f"Seed {seed} has clusters of {sorted(sizes.tolist(), reverse=True)} rows.")

    table = summarise_clusters(descents[0], side)
    table["speakers"] = speakers.groupby(descents[0].labels_).nunique()
    table = table[table["rows"] > 1].sort_values("age mean")
    print_header("rows, at seed 0", "speakers", "age", "stage")
    for _, cluster in table.iterrows():
        print_row(
            int(cluster["rows"]),
            int(cluster["speakers"]),
            f"{cluster['age mean']:.1f} ± {cluster['age sd']:.1f}",
            f"{cluster['stage mean']:.1f} ± {cluster['stage sd']:.1f}",
        )


if __name__ == "__main__":
    arguments = command_line(__doc__, ["yaleb", "ar", "race", "simulations", "clusters"])
    for name in PUBLISHED:
        if name in arguments.only:
            faces(arguments.folder, name)
        if "race" in arguments.only:
            race(arguments.folder, name)
    if "simulations" in arguments.only:
        simulations()
    if "clusters" in arguments.only:
        parkinsons_clusters(arguments.folder)
