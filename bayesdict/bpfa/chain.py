"""A chain of class dictionaries, with its trace and its kept draws."""

from typing import NamedTuple

import numpy as np

from bayesdict.bpfa.start import mean_logit_pi
from bayesdict.core.arrays import Floats
from bayesdict.core.build import steps_of
from bayesdict.core.chain import Chain
from bayesdict.core.distributions import Gamma
from bayesdict.core.noise import Noise
from bayesdict.jbdc.model import Data, Prior, State
from bayesdict.jbdc.trace import Sums, TraceEntry, sums_of, traced_log_joint


class Dictionary(NamedTuple):
    """What scores a row under one class: the arguments of ``class_score``."""

    phi: Floats
    logit_pi: Floats
    lambda_s: float
    lambda_y: float


Draw = list[Dictionary]  # One for each class.


def draw_of(states: list[State], prior: Prior) -> Draw:
    """A copy of the atoms and precisions, with π at its mean."""
    return [
        Dictionary(
            each.phi.copy(), mean_logit_pi(each, prior), float(each.lambda_s[0]), each.lambda_y
        )
        for each in states
    ]


def traced(states: list[State], data: list[Data], prior: Prior, sums: list[Sums]) -> TraceEntry:
    """One entry of ``trace_``. Its log joint has π integrated out, as JBDC's has."""
    lambda_y = states[0].lambda_y
    counts = np.hstack([each.counts for each in sums])
    classes = zip(states, data, sums, strict=True)
    of_classes = sum(traced_log_joint(state, rows, prior, each) for state, rows, each in classes)
    # Every class has counted the prior of λ_y, which is due once.
    noise_prior = Gamma(prior.e, prior.f).below(prior.max_lambda_y)
    return {
        "log_joint": of_classes - (len(states) - 1) * noise_prior.logpdf(lambda_y),
        "lambda_y": lambda_y,
        "lambda_s": np.concatenate([state.lambda_s for state in states]),
        "atoms_in_use": int(np.count_nonzero(counts)),
        "atoms_per_row": counts.sum() / sum(len(rows.Y) for rows in data),
    }


class BPFAChain(Chain[Draw]):
    """The classes' states with their data, prior, trace and kept draws."""

    def __init__(
        self, states: list[State], data: list[Data], prior: Prior, noise: Noise, n_draws: int
    ) -> None:
        super().__init__(noise, n_draws)
        self.states = states
        self.data = data
        self.prior = prior
        self.backend = "cython"
        self._record(traced(states, data, prior, list(map(sums_of, states, data))))

    def _sweep(self, noise: Noise, n_threads: int) -> TraceEntry:
        steps = steps_of("bpfa.sweep", self.backend)
        sums = steps.sweep(self.states, self.data, self.prior, noise, n_threads)
        return traced(self.states, self.data, self.prior, sums)

    def _draw(self) -> Draw:
        return draw_of(self.states, self.prior)
