"""From kept draws to class probabilities: :eq:`bpfa-rule`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesdict.bpfa.chain import Draw
from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.build import steps_of
from bayesdict.core.progress import pulse
from bayesdict.core.threads import thread_map
from bayesdict.estimators.bpfa.embedding import Embedding
from bayesdict.estimators.calibration import Calibration
from bayesdict.estimators.gaussian_rule import GaussianRule

# A batch holds at most so many rows, and so many numbers in the directions of their gaps.
BATCH_ROWS, BATCH_NUMBERS = 512, 2**21


def dictionary_scores(
    Y: Floats, embedding: Embedding, draws: list[Draw], backend: str, n_threads: int = 1
) -> Floats:
    """Each class's score of each scaled row, averaged over the draws: :eq:`bpfa-rule`."""
    class_score, gaps = steps_of("bpfa.conditionals", backend).class_score, np.isnan(Y)
    scores = np.zeros((len(Y), len(draws[0])))

    def score(rows: Integers) -> None:
        X, unseen = embedding.apply(np.nan_to_num(Y[rows])), None
        if gaps[rows[0]].any():
            unseen = embedding.unseen(gaps[rows].nonzero()[1].reshape(len(rows), -1))
        for draw in draws:
            scores[rows] += np.transpose([class_score(X, *each, unseen)[0] for each in draw])
            pulse()
        scores[rows] /= len(draws)

    thread_map(score, list(_batches(gaps.sum(axis=1), Y.shape[1])), n_threads)
    return scores - scores.max(axis=1, keepdims=True)


def _batches(n_gaps: Integers, n_features: int) -> Iterator[Integers]:
    """Rows with equally many gaps. A row with nothing else is in none, and scores 0."""
    for count in np.unique(n_gaps[n_gaps < n_features]):
        rows = np.flatnonzero(n_gaps == count)
        size = np.clip(BATCH_NUMBERS // max(count * n_features, 1), 1, BATCH_ROWS)
        yield from np.split(rows, range(size, len(rows), size))


class DictionaryRule(NamedTuple):
    """All that a fitted classifier needs to predict."""

    embedding: Embedding
    draws: list[Draw]  #: Those of all chains.
    gaussian: GaussianRule | None
    gaussian_weight: float
    calibration: Calibration

    @property
    def settings(self) -> dict[str, float]:
        """What inner cross-validation chose."""
        of_gaussian = self.gaussian.settings if self.gaussian else {}
        ours = {"temperature": self.calibration.temperature}
        return of_gaussian | ours | {"gaussian_weight": self.gaussian_weight}

    def probabilities(self, Y: Floats, backend: str, n_threads: int) -> Floats:
        """The class probabilities of scaled rows, which may have gaps: :eq:`bpfa-rule`."""
        scores = dictionary_scores(Y, self.embedding, self.draws, backend, n_threads)
        if self.gaussian:
            scores += self.gaussian_weight * self.gaussian.scores(Y)
        return self.calibration.probabilities(scores)
