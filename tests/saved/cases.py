"""The models behind the saved files. ``python -m tests.saved.cases`` adds those that are missing.

A file here is never written again: it stands for the files that users of its format hold.
"""

from pathlib import Path

import numpy as np

from bayesdict import (
    BetaProcessClassifier,
    BetaProcessDictionary,
    GibbsISVMClassifier,
    JBDCClassifier,
    M2DPMClassifier,
    VariationalISVMClassifier,
    save,
)
from bayesdict.baselines import DPMNLClassifier, DPSVMClassifier
from bayesdict.jbdc import NoDictionaryControl
from bayesdict.modelfile import FORMAT

SHORT = {"n_sweeps": 4, "n_chains": 2, "n_draws": 2, "random_state": 0}
CASES = {
    "jbdc": JBDCClassifier(8, **SHORT),
    "jbdc-linear": JBDCClassifier(8, rule="linear", scaling="columns", **SHORT),
    "jbdc-refit-gaps": JBDCClassifier(4, rule="refit", **SHORT),
    "jbdc-linear-gaps": JBDCClassifier(4, rule="linear", **SHORT),
    "jbdc-gaps": JBDCClassifier(4, **SHORT),
    "beta-process": BetaProcessClassifier(3, rule="blended", whitening=1, noise_cap=30, **SHORT),
    "beta-process-gaps": BetaProcessClassifier(3, whitening=0, noise_cap=30, **SHORT),
    "control": NoDictionaryControl(random_state=0),
    "dictionary-gaps": BetaProcessDictionary(4, **SHORT),
    "gibbs-isvm": GibbsISVMClassifier(**SHORT),
    "gibbs-isvm-counts": GibbsISVMClassifier(family="poisson", **SHORT),
    "m2dpm": M2DPMClassifier(n_starts=2, random_state=0),
    "variational-isvm": VariationalISVMClassifier(n_starts=2, random_state=0),
    "dpmnl": DPMNLClassifier(family="gaussian", alpha=1.0, **SHORT),
    "dpmnl-diagonal": DPMNLClassifier(**SHORT),
    "dp-svm": DPSVMClassifier(n_starts=1, random_state=0),
}


def training_data(case):
    """Exact arithmetic only, since a warm start wants the same bits on every machine."""
    rows, columns = np.indices((24, 4))
    y = rows[:, 0] % 3
    X = (rows * rows * (columns + 3) + columns) % 7 + 9.0 * (columns == y[:, None])
    if case.endswith("gaps"):
        X[(rows + 2 * columns) % 11 == 0] = np.nan
    return X, np.array(["ash", "elm", "oak"])[y]


def answers(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.impute(X)


if __name__ == "__main__":
    folder = Path(__file__).parent / f"format-{FORMAT}"
    folder.mkdir(exist_ok=True)
    for case, model in CASES.items():
        if not (path := folder / f"{case}.bayesdict").exists():
            X, y = training_data(case)
            save(model.fit(X, y), path)
            np.savetxt(path.with_suffix(".csv"), answers(model, X), "%.9g", ",")
