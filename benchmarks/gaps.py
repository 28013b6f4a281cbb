"""Missing cells and planted dictionaries: accuracy, imputation and the intervals' coverage."""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from protocols import command_line, few_shot, load, print_header, print_row
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.preprocessing import normalize

from bayesdict import BetaProcessDictionary, JBDCClassifier, jbdc
from bayesdict.jbdc import NoDictionaryControl

SEEDS = (0, 1, 2)
ROWS_PER_CLASS = {"usps": 100, "yaleb": 15}


def with_gaps(X: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(X.shape) < share, np.nan, X)


def soft_svd(X: np.ndarray, penalty: float, start: np.ndarray) -> np.ndarray:
    """Fill the gaps with a matrix of low rank, by shrinking singular values again and again."""
    gaps, centre, filled = np.isnan(X), np.nanmean(X, axis=0), start
    for _ in range(40):
        squares, axes = np.linalg.eigh((filled - centre).T @ (filled - centre))
        axes, values = axes[:, squares > penalty**2], np.sqrt(squares[squares > penalty**2])
        filled = np.where(
            gaps, centre + (filled - centre) @ axes * (1 - penalty / values) @ axes.T, X
        )
    return filled


def tuned_soft_svd(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The penalty is chosen on a tenth of the observed cells."""
    rest = with_gaps(X, 0.1, rng)
    filled = SimpleImputer().fit_transform(rest)
    largest, trials = np.linalg.norm(filled - filled.mean(axis=0), 2), []
    for penalty in largest * 0.5 ** np.arange(1, 8):
        filled = soft_svd(rest, penalty, filled)
        trials.append((np.nansum((filled - X) ** 2), penalty, filled))
    return soft_svd(X, *min(trials, key=lambda trial: trial[0])[1:])


def classifying(folder: Path) -> None:
    """Accuracy in per cent / RMSE of the training gaps, relative to their root mean square."""
    names = "JBDC", "column means (control)", "KNNImputer", "soft SVD, tuned"
    print_header("data, missing", *names, "fit, s")
    for name, per_class in ROWS_PER_CLASS.items():
        for share in 0.5, 0.8:
            results, seconds = defaultdict(list), 0.0
            for seed in SEEDS:
                X, y, X_test, y_test = few_shot(folder, name, seed, per_class)
                rng = np.random.default_rng(seed)
                train, test = with_gaps(X, share, rng), with_gaps(X_test, share, rng)
                began = time.perf_counter()
                model = JBDCClassifier(random_state=seed).fit(train, y)
                seconds += (time.perf_counter() - began) / len(SEEDS)
                fills = [each.fit_transform(train) for each in (SimpleImputer(), KNNImputer())]
                fills = [model.impute(train), *fills, tuned_soft_svd(train, rng)]
                for method, filled in zip(names, fills, strict=True):
                    if method != "JBDC":  # The same rule, which leaves out a test row's gaps.
                        same = {"random_state": seed, "scaling": model.plan_.scaling}
                        model = NoDictionaryControl(**same).fit(filled, y)
                    error = np.linalg.norm(filled - X) / np.linalg.norm(X[np.isnan(train)])
                    results[method].append((100 * model.score(test, y_test), error))
            cells = ("{:.1f} / {:.3f}".format(*np.mean(results[each], axis=0)) for each in names)
            print_row(f"{name}, {share:.0%}", *cells, seconds)


def covered(
    model: JBDCClassifier | BetaProcessDictionary, holed: np.ndarray, truth: np.ndarray
) -> float:
    """The per cent of the gaps that lie in their 90% intervals, constant columns aside."""
    filled, std = model.impute(holed, return_std=True)
    return 100 * np.mean((np.abs(filled - truth) < 1.645 * std)[std > 0])


def coverage() -> None:
    """Rows from the model, with 30% of the cells missing. The fit is not told the prior."""
    print_header("rows × features, atoms", "90% covers, training rows", "new rows")
    for N, L, K, a, b in (500, 20, 12, 40, 10), (1000, 32, 40, 100, 30), (300, 50, 10, 30, 3):
        shares = []
        for seed in SEEDS:
            rng, prior = (
                np.random.default_rng(seed),
                jbdc.Prior(a, b, 50, 50, 50, 0.25, lambda_phi=L),
            )
            Y = jbdc.simulate(np.zeros(2 * N, int), L, K, prior, rng, label_channel=False)[1].Y
            holed = with_gaps(Y, 0.3, rng)
            model = BetaProcessDictionary(random_state=seed).fit(holed[:N])
            for rows in slice(N), slice(N, None):
                shares.append(covered(model, holed[rows], Y[rows]))
        print_row(f"{N} × {L}, {K}", *np.reshape(shares, (-1, 2)).mean(axis=0))


def real_coverage(folder: Path) -> None:
    """Three fifths of the rows train, at most 250. New rows lose 10%, then 50%, of their cells."""
    print_header("data, estimator", "complete: new rows", "20% gaps: new rows", "training rows")
    for name in "iris", "wine", "breast cancer", "parkinsons", "digits":
        arrays = load(folder, name)
        X = arrays["X"]
        y = arrays["y"]
        rng = np.random.default_rng(0)
        train, test = np.split(rng.permutation(len(X)), [min(len(X) * 3 // 5, 250)])
        # Narrow rows are asked several times, to hide enough cells.
        new = np.tile(X[test[:150]], (max(48 // X.shape[1], 1), 1))
        asked = [with_gaps(new, share, rng) for share in (0.1, 0.5)]
        holed = with_gaps(X[train], 0.2, rng)
        for estimator in JBDCClassifier, BetaProcessDictionary:
            cells = []
            for training in X[train], holed:
                model = estimator(random_state=0).fit(training, y[train])
                cells.append(" / ".join(f"{covered(model, each, new):.0f}" for each in asked))
            cells.append(f"{covered(model, holed, X[train]):.0f}")
            print_row(f"{name}, {estimator.__name__}", *cells)


def planted() -> None:
    """20 atoms in 16 dimensions, 3 in each of 2000 rows, at 20 dB. Both learners get 64 atoms."""
    print_header("seed", "found of 20", "in use", "σ̂ / σ", "scikit-learn finds")
    for seed in range(5):
        rng = np.random.default_rng(seed)
        atoms = normalize(rng.normal(size=(20, 16)))
        used = rng.random((2000, 20)).argsort(axis=1) < 3
        clean = (used * rng.normal(size=used.shape)) @ atoms
        X = clean + rng.normal(0, sigma := clean.std() / 10, clean.shape)
        model = BetaProcessDictionary(64, random_state=seed).fit(X)
        peer = MiniBatchDictionaryLearning(64, alpha=3 * sigma, random_state=seed).fit(X)
        ours, theirs = (
            np.sum(np.abs(atoms @ normalize(each.components_).T).max(axis=1) > 0.98)
            for each in (model, peer)
        )
        print_row(seed, ours, model.n_atoms_, f"{model.noise_std_ / sigma:.2f}", theirs)


if __name__ == "__main__":
    arguments = command_line(__doc__, ["planted", "coverage", "real-coverage", "classifying"])
    if "planted" in arguments.only:
        planted()
    if "coverage" in arguments.only:
        coverage()
    if "real-coverage" in arguments.only:
        real_coverage(arguments.folder)
    if "classifying" in arguments.only:
        classifying(arguments.folder)
