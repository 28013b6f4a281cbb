"""One chain of dpMNL: its start, its trace and its kept draws. The sweep is in dpmnl.py."""

import math

from bayesdict.baselines.dpmnl import Prior, State, log_joint, split_and_merge, sweep
from bayesdict.core.chain import Chain
from bayesdict.core.checks import check_memory
from bayesdict.core.noise import Noise
from bayesdict.core.progress import abandonable
from bayesdict.isvm.chain import split_merge_rate
from bayesdict.isvm.model import Data
from bayesdict.isvm.predict import Mixture
from bayesdict.isvm.start import blank_parameters, first_partition

SWEEP, START = 0, 2  # Noise blocks.
WARM_UP_PASSES = 10


class DPMNLChain(Chain[Mixture]):
    """A chain that begins at a k-means partition of its own, with classifiers that suit it."""

    def __init__(
        self, data: Data, prior: Prior, alpha: float, variance: float, noise: Noise, n_draws: int
    ) -> None:
        super().__init__(noise, n_draws)
        self.data = data
        self.prior = prior
        rng = noise.stream(START)
        z = first_partition(data, prior.family, alpha, variance, rng)
        _check_memory(data, z.max() + 1, alpha)
        mu, eta = blank_parameters(z, data, prior.family)
        self.state = State(z, mu, eta, alpha, variance, prior.nu)
        for _ in range(WARM_UP_PASSES):
            accepted = sweep(self.state, data, prior, rng, reassign=False)
        self._record(self._traced(accepted, n_moves=0))

    def _sweep(self, noise: Noise, n_threads: int) -> dict[str, float]:
        state = self.state.copy()  # So that Ctrl-C need not wait for a long sweep to end.
        rng = noise.stream(SWEEP)
        n_proposals = int(split_merge_rate(None, self.data))
        with abandonable():
            accepted = sweep(state, self.data, self.prior, rng)
            n_moves = split_and_merge(state, self.data, self.prior, rng, n_proposals)
        self.state = state
        return self._traced(accepted, n_moves)

    def _traced(self, accepted: float, n_moves: int) -> dict[str, float]:
        return {
            "log_joint": log_joint(self.state, self.data, self.prior),
            "n_clusters": len(self.state.mu),
            "variance": self.state.variance,
            "alpha": self.state.alpha,
            "nu": self.state.nu,
            "accepted": accepted,
            "splits_and_merges": n_moves,
        }

    def _draw(self) -> Mixture:
        return Mixture.drawn(self.state)


def _check_memory(data: Data, n_clusters: int, alpha: float) -> None:
    n, width = data.U.shape
    n_sticks = n_clusters + math.ceil(alpha * math.log(n))
    check_memory(
        32 * (n_clusters * width**2 + n_sticks * n * data.n_classes),
        f"dpMNL on {n:,} rows and {width - 1:,} columns, with alpha={alpha:g},",
        "Use fewer rows or a lower alpha, or reduce the columns first, with PCA for example.",
    )
