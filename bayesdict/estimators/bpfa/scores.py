"""Scoring rows under every draw and class: in batches, on threads, and until Ctrl-C."""

from collections.abc import Iterator

import numpy as np

from bayesdict.bpfa.chain import Draw
from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.build import steps_of
from bayesdict.core.progress import check_interrupt
from bayesdict.core.threads import thread_map
from bayesdict.estimators.bpfa.embedding import Embedding

# A batch holds at most so many rows, and so many numbers in the directions of their gaps.
BATCH_ROWS = 512
BATCH_NUMBERS = 2**21


def dictionary_scores(
    Y: Floats, embedding: Embedding, draws: list[Draw], backend: str, n_threads: int = 1
) -> Floats:
    """Each class's score of each scaled row, averaged over the draws: :eq:`bpfa-rule`."""
    class_score = steps_of("bpfa.conditionals", backend).class_score
    gaps = np.isnan(Y)
    scores = np.zeros((len(Y), len(draws[0])))

    def score(rows: Integers) -> None:
        X = embedding.apply(np.nan_to_num(Y[rows]))
        unseen = None
        if gaps[rows[0]].any():
            _, missing = gaps[rows].nonzero()
            unseen = embedding.unseen(missing.reshape(len(rows), -1))
        for draw in draws:
            for c, dictionary in enumerate(draw):
                class_scores, _ = class_score(X, *dictionary, unseen)
                scores[rows, c] += class_scores
            check_interrupt()
        scores[rows] /= len(draws)

    thread_map(score, list(_batches(gaps.sum(axis=1), Y.shape[1])), n_threads)
    return scores - scores.max(axis=1, keepdims=True)


def _batches(n_gaps: Integers, n_features: int) -> Iterator[Integers]:
    """Rows with equally many gaps. A row with nothing else is in none, and scores 0."""
    for count in np.unique(n_gaps[n_gaps < n_features]):
        rows = np.flatnonzero(n_gaps == count)
        size = np.clip(BATCH_NUMBERS // max(count * n_features, 1), 1, BATCH_ROWS)
        yield from np.split(rows, range(size, len(rows), size))
