"""Running the infinite SVM's sampler: `sample` for people, `ISVMChain` for the estimator."""

import math
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesdict.core.build import runs_compiled, steps_of
from bayesdict.core.chain import Chain
from bayesdict.core.checks import check_choice, check_count, check_not_negative, check_positive
from bayesdict.core.noise import Noise, as_seed
from bayesdict.core.progress import abandonable
from bayesdict.isvm.model import SCHEMES, Data, Prior, State, log_joint, log_prior
from bayesdict.isvm.predict import Mixture
from bayesdict.isvm.start import blank_parameters, first_partition

# Noise blocks outside the sweep's own.
FIRST_PARTITION = 2
WARM_UP = 3
# The informed move pays for Newton's method, whose cost grows as the cube of the weights.
MOST_INFORMED_WEIGHTS = 200


def split_merge_rate(split_merge: float | None, data: Data) -> float:
    """Cheap proposals for each sweep. The default keeps their cost linear in the data."""
    if split_merge is not None:
        return check_not_negative("split_merge", split_merge)
    n, d = data.X.shape
    by_rows = min(2 * n, max(1000, n / 5))
    return float(math.ceil(by_rows * min(1, 64 / d)))


def proposals_in(number: int, rate: float, data: Data) -> tuple[int, int]:
    """The cheap and the informed proposals in the sweep of this number."""
    n_weights = data.n_scores * data.U.shape[1]
    informed_rate = min(1.0, (100 / n_weights) ** 2)
    if rate == 0 or n_weights > MOST_INFORMED_WEIGHTS:
        informed_rate = 0
    return _spread(number, rate), _spread(number, informed_rate)


def _spread(number: int, rate: float) -> int:
    """A whole number for each sweep, so that their mean is the rate."""
    return math.floor(number * rate) - math.floor((number - 1) * rate)


def start_state(data: Data, prior: Prior, alpha: float, variance: float, key: Noise) -> State:
    """A k-means partition, whose parameters await the warm-up."""
    z = first_partition(data, prior.family, alpha, variance, key.stream(FIRST_PARTITION))
    return State(z, *blank_parameters(z, data, prior.family), alpha, variance)


class ISVMChain(Chain[Mixture]):
    """A state with its data, prior, trace and kept draws. Sweep 0 is the end of its warm-up."""

    n_passes = 20

    def __init__(
        self, state: State, data: Data, prior: Prior, noise: Noise, n_draws: int, backend: str
    ) -> None:
        super().__init__(noise, n_draws)
        self.state = state
        self.data = data
        self.prior = prior
        self.backend = backend
        self.scheme = "collapsed"
        self.split_merge = split_merge_rate(None, data)
        self.passes_left = self.n_passes
        self._record(self._traced(accepted=0))

    def step(self, n_threads: int = 1) -> None:
        """Run and record one sweep, or while passes are left, one that moves no row."""
        if not self.passes_left:
            return super().step(n_threads)
        stream = self.noise.stream(WARM_UP, self.n_passes - self.passes_left)
        noise = Noise(int(stream.integers(2**63)))
        self._run(noise, reassign=False, proposals=(0, 0))
        self.passes_left -= 1
        self.trace = {}  # Sweep 0 is now this state.
        self._record(self._traced(accepted=0))

    def _sweep(self, noise: Noise, n_threads: int) -> dict[str, float]:
        proposals = proposals_in(noise.sweep, self.split_merge, self.data)
        accepted = self._run(noise, reassign=True, proposals=proposals)
        return self._traced(accepted)

    def _run(self, noise: Noise, reassign: bool, proposals: tuple[int, int]) -> int:
        sweep = steps_of("isvm.sweep", self.backend).sweep
        state = self.state.copy()  # So that Ctrl-C need not wait for a long sweep to end.
        with abandonable():
            accepted = sweep(state, self.data, self.prior, noise, reassign, *proposals, self.scheme)
        self.state = state
        return accepted

    def _traced(self, accepted: int) -> dict[str, float]:
        state = self.state
        return {
            "log_joint": self._log_joint(),
            "n_clusters": len(state.mu),
            "largest_cluster": state.sizes.max(),
            "alpha": state.alpha,
            "variance": state.variance,
            "splits_and_merges": accepted,
        }

    def _log_joint(self) -> float:
        if not runs_compiled(self.backend):
            return log_joint(self.state, self.data, self.prior)
        kernel = import_module("bayesdict.isvm._kernel.clusters")
        rows = kernel.log_row_factors(self.state, self.data, self.prior)
        return log_prior(self.state, self.prior) + rows

    def _draw(self) -> Mixture:
        return Mixture.drawn(self.state)


def sample(
    X: ArrayLike,
    labels: ArrayLike,
    prior: Prior,
    n_sweeps: int = 300,
    backend: str = "cython",
    seed: Any = None,
    *,
    U: ArrayLike | None = None,
    alpha: float = 1.0,
    variance: float = 1.0,
    split_merge: float | None = None,
    scheme: str = "collapsed",
) -> Iterator[State]:
    """Run the sampler of :eq:`isvm-collapsed-scan`, and yield a copy of each sweep's state.

    ``X``, ``labels`` and ``U`` are used as :class:`Data` takes them, with no scaling. The chain
    begins with one cluster and these values of ``alpha`` and ``variance``, which stay fixed unless
    the prior covers them. ``split_merge`` and ``scheme`` are as in
    :class:`~bayesdict.GibbsISVMClassifier`.
    """
    sweep = steps_of("isvm.sweep", backend).sweep
    check_count("n_sweeps", n_sweeps, 0)
    check_choice("scheme", scheme, SCHEMES)
    if not isinstance(prior, Prior):
        example = "isvm.Prior(isvm.families.Gaussian.for_data(X))"
        raise ValueError(f"prior must be a Prior, such as {example}; got {prior!r}.")
    data = Data(X, labels, U)
    noise = Noise(as_seed(seed, "seed"))
    if data.X.shape[1] != len(prior.family.A):
        due = len(prior.family.A)
        raise ValueError(f"The family has {due} columns, but the rows have {data.X.shape[1]}.")
    prior.family.check_support(data.X)
    data.X = prior.family.statistics(data.X)
    prior.family.check_fits(data.X.shape[1], check_positive("variance", variance))
    rate = split_merge_rate(split_merge, data)
    z = np.zeros(len(data.X), dtype=np.intp)
    mu, eta = blank_parameters(z, data, prior.family)
    state = State(z, mu, eta, check_positive("alpha", alpha), variance)

    # An inner generator, so that bad arguments raise at the call and not at the first draw.
    def states() -> Iterator[State]:
        for number in range(1, n_sweeps + 1):
            key = noise._replace(sweep=number)
            sweep(state, data, prior, key, True, *proposals_in(number, rate, data), scheme)
            yield state.copy()

    return states()
