"""Orthogonal matching pursuit for many rows against one dictionary.

This file checks the arguments and shares out the rows. ``reference`` has the method, and
``compiled`` its twin.
"""

from importlib import import_module

import numpy as np
from scipy.sparse import csr_array

from bayesdict.core.arrays import Floats
from bayesdict.core.build import runs_compiled
from bayesdict.core.checks import as_finite_matrix, check_count, check_not_negative
from bayesdict.core.noise import row_chunks
from bayesdict.core.omp.reference import pursue, unit_rows
from bayesdict.core.progress import stage
from bayesdict.core.threads import serial_blas, thread_count, thread_map

# The row is explained once no atom correlates with more than this share of its length.
EXPLAINED = 1e-10


def orthogonal_matching_pursuit(
    rows: Floats,
    atoms: Floats,
    n_nonzero: int,
    n_threads: int | None = 1,
    *,
    threshold: float = 0.0,
    backend: str = "cython",
) -> csr_array:
    """Sparse codes with ``codes @ atoms`` close to ``rows``, by :eq:`omp`.

    The lengths of the atoms do not affect which are chosen. A code has fewer than ``n_nonzero``
    entries when the atoms or the features run out, or the row is explained sooner, or no atom
    of unit length has an inner product above ``threshold`` with what is left. A row with NaN in it
    is coded from its other features. ``backend="reference"`` runs the plain twin.
    """
    rows = as_finite_matrix("rows", rows, allow_nan=True)
    threshold = check_not_negative("threshold", threshold)
    atoms = as_finite_matrix("atoms", atoms, rows.shape[1])
    size = min(check_count("n_nonzero", n_nonzero, 1), *atoms.shape)
    if size == 0 or len(rows) == 0:
        return csr_array((len(rows), len(atoms)))
    compiled = import_module("bayesdict.core.omp.compiled") if runs_compiled(backend) else None
    directions, lengths = unit_rows(atoms)
    picks = np.zeros((len(rows), size), dtype=np.intp)
    weights = np.zeros((len(rows), size))

    def code(chunk: range) -> None:
        part = slice(chunk.start, chunk.stop)
        row_lengths = np.sqrt(np.nansum(rows[part] ** 2, axis=1))
        thresholds = np.maximum(EXPLAINED * row_lengths, threshold)
        if compiled:
            compiled.code_rows(rows[part], thresholds, directions, gram, picks[part], weights[part])
            return
        for i, row_threshold in zip(chunk, thresholds, strict=True):
            seen = ~np.isnan(rows[i])
            chosen, fitted = pursue(rows[i, seen], directions[:, seen], size, row_threshold)
            picks[i, : len(chosen)] = chosen
            weights[i, : len(chosen)] = fitted

    chunks = row_chunks(len(rows))
    with serial_blas(), stage("coding", len(chunks), "chunk") as bar:
        gram = directions @ directions.T if compiled else None
        thread_map(bar.counting(code), chunks, thread_count(n_threads))
    used = weights != 0
    row_ends = np.concatenate([[0], np.cumsum(used.sum(axis=1))])
    entries = (weights[used] / lengths[picks[used]], picks[used], row_ends)
    return csr_array(entries, shape=(len(rows), len(atoms))).sorted_indices()
