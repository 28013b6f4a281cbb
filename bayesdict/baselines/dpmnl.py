"""dpMNL as a scikit-learn classifier."""

import math
from os import PathLike
from typing import Any, Self

from scipy.special import softmax

from bayesdict.baselines.dpmnl_sweep import log_joint, sweep
from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.chain import Chain
from bayesdict.core.checks import check_memory, check_positive
from bayesdict.core.noise import Noise
from bayesdict.core.sampled import Sampled
from bayesdict.core.threads import thread_count
from bayesdict.isvm.model import Data, Prior, State
from bayesdict.isvm.predict import Mixture, MixtureClassifier
from bayesdict.isvm.start import blank_parameters, default_prior, run_pilot

# Noise blocks.
SWEEP, DEFAULTS, START = range(3)
WARM_UP_PASSES = 10
# A sweep breaks about α ln n sticks, one at a time.
LARGEST_ALPHA = 1000


class DPMNLChain(Chain[Mixture]):
    """A chain that begins at a pilot partition of its own, with classifiers that suit it."""

    def __init__(
        self, data: Data, prior: Prior, alpha: float, variance: float, noise: Noise, n_draws: int
    ) -> None:
        super().__init__(noise, n_draws)
        self.data, self.prior, rng = data, prior, noise.stream(START)
        z = run_pilot(data.U[:, :-1], rng).z
        (n, width), K = data.U.shape, z.max() + 1
        n_sticks = K + math.ceil(alpha * math.log(n))
        check_memory(
            32 * (K * width**2 + n_sticks * n * data.n_classes),
            f"dpMNL on {n:,} rows and {width - 1:,} columns, with alpha={alpha:g},",
            "Use fewer rows or a lower alpha, or reduce the columns first, with PCA for example.",
        )
        self.state = State(z, *blank_parameters(z, data, prior.family), alpha, variance)
        for _ in range(WARM_UP_PASSES):
            accepted = sweep(self.state, data, prior, rng, reassign=False)
        self._record(self._traced(accepted))

    def _sweep(self, noise: Noise, n_threads: int) -> dict[str, Any]:
        return self._traced(sweep(self.state, self.data, self.prior, noise.stream(SWEEP)))

    def _traced(self, accepted: float) -> dict[str, Any]:
        return {
            "log_joint": log_joint(self.state, self.data, self.prior),
            "n_clusters": len(self.state.mu),
            "variance": self.state.variance,
            "accepted": accepted,
        }

    def _draw(self) -> Mixture:
        return Mixture.of(self.state, 1 / self.state.variance)


class DPMNLClassifier(MixtureClassifier, Sampled[DPMNLChain]):
    """A Dirichlet process mixture of Gaussians, with a multinomial logit in each cluster.

    It is Gibbs-iSVM's model with :eq:`dpmnl-logit` in place of the hinge's factor.

    Parameters
    ----------
    n_sweeps, n_jobs, n_threads, warm_start, random_state, verbose
        As in :class:`~bayesdict.GibbsISVMClassifier`.
    n_chains : int, optional
        Independent chains, whose draws are pooled. The default is four for up to 2000 rows, and
        otherwise one.
    nu, alpha, variance, scaling, n_draws, checkpoint, checkpoint_every
        As in :class:`~bayesdict.GibbsISVMClassifier`, but ``alpha`` is at most 1000.

    Attributes
    ----------
    labels_, n_clusters_, cluster_sizes_, cluster_centers_, cluster_coef_, cluster_intercept_
        As in :class:`~bayesdict.GibbsISVMClassifier`.
    trace_ : dict of arrays, indexed by chain and then by sweep from 0
        ``log_joint``, ``n_clusters``, ``variance``, and the share of the classifiers' moves that
        was ``accepted``.
    prior_ : Prior
        The prior that was used. Its ``c`` and ``margin`` play no part.

    Examples
    --------
    >>> from bayesdict.baselines import DPMNLClassifier
    >>> from bayesdict.datasets import make_local_rules
    >>> X, y, *_ = make_local_rules(800, random_state=0)
    >>> model = DPMNLClassifier(n_sweeps=50, random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.85
    True
    """

    family = "gaussian"  # Fixed here, though the base class allows a choice.
    _FIXED_BY_THE_CHAIN = ("nu", "alpha", "variance", "scaling", "n_chains", "n_draws")

    def __init__(
        self,
        n_sweeps: int = 100,
        n_chains: int | None = None,
        n_jobs: int | None = None,
        n_threads: int | None = None,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: bool = False,
        *,
        nu: float | None = None,
        alpha: float = 1.0,
        variance: float | None = None,
        scaling: str = "columns",
        n_draws: int | None = None,
        checkpoint: str | PathLike | None = None,
        checkpoint_every: float = 60.0,
    ) -> None:
        self.n_sweeps = n_sweeps
        self.n_chains = n_chains
        self.n_jobs = n_jobs
        self.n_threads = n_threads
        self.warm_start = warm_start
        self.random_state = random_state
        self.verbose = verbose
        self.nu = nu
        self.alpha = alpha
        self.variance = variance
        self.scaling = scaling
        self.n_draws = n_draws
        self.checkpoint = checkpoint
        self.checkpoint_every = checkpoint_every

    def fit(self, X: Any, y: Any) -> Self:
        """Run the chains on the rows ``X`` and labels ``y``."""
        return self._sample(X, y)

    def _link(self, scores: Floats) -> Floats:
        return softmax(scores, axis=1)

    def _default_n_chains(self, X: Floats) -> int:
        return 4 if len(X) <= 2000 else 1

    def _threads(self) -> int:
        return thread_count(self.n_threads)

    def _start_chains(self, X: Floats, labels: Integers, keys: list[Noise]) -> list[DPMNLChain]:
        data, alpha = self._prepare(X, labels), check_positive("alpha", self.alpha)
        if alpha > LARGEST_ALPHA:
            raise ValueError(f"alpha must be at most {LARGEST_ALPHA} for dpMNL; got {alpha:g}.")
        self.prior_, variance = default_prior(
            self._family, data.U[:, :-1], keys[0].stream(DEFAULTS), self.nu, self.variance
        )
        n_draws = self.n_draws or 100
        return [DPMNLChain(data, self.prior_, alpha, variance, key, n_draws) for key in keys]

    def _configure(self, chain: DPMNLChain) -> None:
        """No parameter of a running chain can change."""

    def _summarise(self) -> None:
        first = self._chains[0].state
        self._describe(first, 1 / first.variance)
        self._mixtures = [draw for chain in self._chains for draw in chain.draws.values()]
