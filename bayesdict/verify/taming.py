"""Checking a sampler whose own prior cannot be simulated, because it is vague or improper.

``simulate`` draws from a tame prior instead, and f is the log of that prior over the sampler's. A
step that is reversible under the sampler's posterior is a proposal whose Metropolis-Hastings ratio
under the tame posterior is exp(f′ − f). With that correction, it keeps the joint of ``simulate``.
"""

from collections.abc import Callable
from copy import deepcopy

import numpy as np
from numpy.random import Generator

from bayesdict.verify.fields import next_state
from bayesdict.verify.joint import Data, State, Step

LogPriorRatio = Callable[[State], float]
FEWEST_ACCEPTED = 0.05


class Tamed:
    """A step whose move is accepted with the chance min(1, exp(f′ − f))."""

    def __init__(self, step: Step, log_prior_ratio: LogPriorRatio) -> None:
        self.step = step
        self.log_prior_ratio = log_prior_ratio
        self.n_calls = 0
        self.n_rejected = 0

    def __call__(self, state: State, data: Data, rng: Generator) -> State:
        before = deepcopy(state)
        after = next_state(state, self.step(state, data, rng))
        log_ratio = self.log_prior_ratio(after) - self.log_prior_ratio(before)
        self.n_calls += 1
        # A NaN is kept, so that the trial sees it.
        if np.log(rng.random()) > log_ratio:
            self.n_rejected += 1
            return before
        return after

    @property
    def accepted_share(self) -> float:
        """Of all the moves so far."""
        return 1 - self.n_rejected / max(self.n_calls, 1)
