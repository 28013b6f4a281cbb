"""Scoring rows under every draw and class: in batches, on threads, and until Ctrl-C."""

from collections.abc import Iterable, Iterator
from functools import partial
from importlib import import_module

import numpy as np

from bayesdict.bpfa.chain import Draw
from bayesdict.bpfa.reference import class_score
from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.build import runs_compiled
from bayesdict.core.progress import check_interrupt
from bayesdict.core.threads import thread_map
from bayesdict.estimators.bpfa.embedding import Embedding

# A batch holds at most so many rows, and so many numbers in the directions of their gaps.
BATCH_ROWS = 512
BATCH_NUMBERS = 2**21
# Up to about here, a direction for each gap costs less than shorter atoms for each row.
FEW_GAPS = 50


def dictionary_scores(
    Y: Floats, embedding: Embedding, draws: list[Draw], backend: str, n_threads: int = 1
) -> Floats:
    """Each class's score of each scaled row, averaged over the draws: :eq:`bpfa-rule`."""
    gaps = np.isnan(Y)
    scores = np.zeros((len(Y), len(draws[0])))
    most_atoms = max(len(dictionary.phi) for dictionary in draws[0])
    summed = partial(_summed_scores, backend=backend, most_atoms=most_atoms)

    def score(rows: Integers) -> None:
        X = embedding.apply(np.nan_to_num(Y[rows]))
        missing = gaps[rows].nonzero()[1].reshape(len(rows), -1)
        if missing.shape[1] <= 2 * len(embedding.factors) + FEW_GAPS:
            scores[rows] = summed(X, embedding.unseen(missing), draws)
            return
        for row, x, columns in zip(rows, X, missing, strict=True):
            shorten, unseen = embedding.narrowed(columns)
            shorter = ([each._replace(phi=shorten(each.phi)) for each in draw] for draw in draws)
            scores[row] = summed(shorten(x[None]), unseen[None], shorter)

    thread_map(score, list(_batches(gaps.sum(axis=1), Y.shape[1])), n_threads)
    return (scores - scores.max(axis=1, keepdims=True)) / len(draws)


def _summed_scores(
    X: Floats, unseen: Floats, draws: Iterable[Draw], backend: str, most_atoms: int
) -> Floats:
    """Each class's score of each embedded row, summed over the draws."""

    def scores_under(draw: Draw) -> Floats:
        return np.array([class_score(X, *dictionary, unseen)[0] for dictionary in draw])

    if runs_compiled(backend):
        scores_under = import_module("bayesdict.bpfa.search").Search(X, unseen, most_atoms).scores
    total: Floats | float = 0.0
    for draw in draws:
        total += scores_under(draw)
        check_interrupt()
    return np.transpose(total)


def _batches(n_gaps: Integers, n_features: int) -> Iterator[Integers]:
    """Rows with equally many gaps. A row with nothing else is in none, and scores 0."""
    for count in np.unique(n_gaps[n_gaps < n_features]):
        rows = np.flatnonzero(n_gaps == count)
        size = np.clip(BATCH_NUMBERS // max(count * n_features, 1), 1, BATCH_ROWS)
        yield from np.split(rows, range(size, len(rows), size))
