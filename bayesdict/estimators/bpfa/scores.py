"""Scoring rows under every draw and class: in batches, on threads, and until Ctrl-C."""

from collections.abc import Callable, Iterator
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

    def score(rows: Integers) -> None:
        X = embedding.apply(np.nan_to_num(Y[rows]))
        missing = gaps[rows].nonzero()[1].reshape(len(rows), -1)
        if missing.shape[1] <= 2 * len(embedding.factors) + FEW_GAPS:
            scores[rows] = _mean_scores(X, embedding.unseen(missing), draws, backend)
            return
        for row, x, columns in zip(rows, X, missing, strict=True):
            shorten, unseen = embedding.narrowed(columns)
            scores[row] = _mean_scores(shorten(x[None]), unseen[None], draws, backend, shorten)

    thread_map(score, list(_batches(gaps.sum(axis=1), Y.shape[1])), n_threads)
    return scores - scores.max(axis=1, keepdims=True)


def _mean_scores(
    X: Floats,
    unseen: Floats,
    draws: list[Draw],
    backend: str,
    shorten: Callable[[Floats], Floats] = np.asarray,
) -> Floats:
    """The same for embedded rows, with the atoms shortened as those were."""

    def score(phi: Floats, logit_pi: Floats, lambda_s: float, lambda_y: float) -> Floats:
        return class_score(X, phi, logit_pi, lambda_s, lambda_y, unseen)[0]

    if runs_compiled(backend):
        most_atoms = max(len(each.phi) for draw in draws for each in draw)
        score = import_module("bayesdict.bpfa.search").Search(X, unseen, most_atoms).run
    total = np.zeros((len(draws[0]), len(X)))
    for draw in draws:
        total += [score(shorten(phi), *rest) for phi, *rest in draw]
        check_interrupt()
    return total.T / len(draws)


def _batches(n_gaps: Integers, n_features: int) -> Iterator[Integers]:
    """Rows with equally many gaps. A row with nothing else is in none, and scores 0."""
    for count in np.unique(n_gaps[n_gaps < n_features]):
        rows = np.flatnonzero(n_gaps == count)
        size = np.clip(BATCH_NUMBERS // max(count * n_features, 1), 1, BATCH_ROWS)
        yield from np.split(rows, range(size, len(rows), size))
