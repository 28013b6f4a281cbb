"""What ten times the rows cost ``read_dataset``, in time and in peak memory.

The two sizes take turns, and the median of the paired ratios is reported, so a machine whose speed
drifts affects both alike. Memory is what ``tracemalloc`` sees, which leaves out the child process
that converts a MATLAB file.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file
from timing import processor_seconds, traced_bytes

from bayesdict.io import read_dataset

N_FEATURES, N_PAIRS = 20, 3
Writer = Callable[[Path, np.ndarray, np.ndarray], object]


def frame(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    """The samples as a table with names."""
    return pd.DataFrame(X).add_prefix("v").assign(label=y)


def write_arff(path: Path, X: np.ndarray, y: np.ndarray) -> None:
    """Write the samples as ARFF."""
    header = "".join(f"@attribute v{j} real\n" for j in range(N_FEATURES))
    body = frame(X, y).to_csv(index=False, header=False)
    path.write_text(f"{header}@attribute label {{0,1,2}}\n@data\n{body}")


# Each format's smaller number of rows, and its writer.
FORMATS: dict[str, tuple[int, Writer]] = {
    "plain.csv": (10_000, lambda path, X, y: frame(X, y).to_csv(path)),
    "decimal-commas.csv": (10_000, lambda p, X, y: frame(X, y).to_csv(p, sep=";", decimal=",")),
    "table.xlsx": (1000, lambda path, X, y: frame(X, y).to_excel(path)),
    "table.arff": (5000, write_arff),
    "table.libsvm": (5000, lambda path, X, y: dump_svmlight_file(X, y, str(path))),
    "arrays.npz": (50_000, lambda path, X, y: np.savez(path, X=X, y=y)),
    "arrays.mat": (50_000, lambda path, X, y: savemat(path, {"X": X, "y": y})),
}


def seconds(path: Path) -> float:
    """The processor time of one reading, with that of any child process."""
    began = processor_seconds()
    read_dataset(path)
    return processor_seconds() - began


def main() -> None:
    """Print one line for each format."""
    rng = np.random.default_rng(0)
    print(f"{'file':20}{'rows':>9}{'seconds':>9}{'MB':>7}{'time ×':>9}{'memory ×':>10}")
    for name, (n_rows, write) in FORMATS.items():
        with tempfile.TemporaryDirectory() as folder:
            small, large = Path(folder, f"small-{name}"), Path(folder, f"large-{name}")
            for path, n in ((small, n_rows), (large, 10 * n_rows)):
                write(path, rng.normal(size=(n, N_FEATURES)).round(5), rng.integers(3, size=n))
            read_dataset(small)  # for its imports
            peak = traced_bytes(partial(read_dataset, large))
            small_peak = traced_bytes(partial(read_dataset, small))
            times = np.array([(seconds(small), seconds(large)) for _ in range(N_PAIRS)])
            print(
                f"{name:20}{10 * n_rows:9,}{np.median(times[:, 1]):9.2f}{peak / 1e6:7.0f}"
                f"{np.median(times[:, 1] / times[:, 0]):9.1f}{peak / small_peak:10.1f}"
            )


if __name__ == "__main__":
    main()
