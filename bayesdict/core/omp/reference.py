"""Orthogonal matching pursuit for one row, in plain NumPy: the version to read."""

import numpy as np

from bayesdict.core.arrays import Floats

# An atom adds nothing once less than this share of its energy lies outside the chosen ones.
DEPENDENT = 1e-10


def pursue(row: Floats, atoms: Floats, size: int, threshold: float) -> tuple[list[int], Floats]:
    """The atoms chosen for one row, and their weights: :eq:`omp`."""
    directions, lengths = unit_rows(atoms)
    chosen: list[int] = []
    weights = np.zeros(0)
    residual = row
    while len(chosen) < size:
        correlations = np.abs(atoms @ residual / lengths)
        best = int(correlations.argmax())
        basis = np.linalg.qr(directions[chosen].T).Q
        inside = basis.T @ directions[best]
        if correlations[best] <= threshold or 1 - inside @ inside <= DEPENDENT:
            break
        chosen.append(best)
        weights = np.linalg.lstsq(directions[chosen].T, row)[0].astype(float)
        residual = row - weights @ directions[chosen]
    return chosen, weights / lengths[chosen]


def unit_rows(atoms: Floats) -> tuple[Floats, Floats]:
    """The atoms at unit length, as :eq:`omp` compares them, and what each was divided by."""
    lengths = np.linalg.norm(atoms, axis=1)
    lengths[lengths == 0] = 1
    return np.ascontiguousarray(atoms / lengths[:, None]), lengths
