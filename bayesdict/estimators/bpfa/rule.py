"""From kept draws to class probabilities: :eq:`bpfa-rule`."""

from typing import NamedTuple

from bayesdict.bpfa.chain import Draw
from bayesdict.core.arrays import Floats
from bayesdict.estimators.bpfa.embedding import Embedding
from bayesdict.estimators.bpfa.scores import dictionary_scores
from bayesdict.estimators.calibration import Calibration
from bayesdict.estimators.gaussian_rule import GaussianRule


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
