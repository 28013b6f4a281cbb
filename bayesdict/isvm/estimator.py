"""Gibbs-iSVM as a scikit-learn classifier."""

from os import PathLike
from typing import Any, Self

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_positive
from bayesdict.core.distributions import Gamma, InverseGamma
from bayesdict.core.noise import Noise
from bayesdict.core.sampled import Sampled
from bayesdict.core.threads import thread_count
from bayesdict.isvm.chain import SWEEPS, ISVMChain, split_merge_rate
from bayesdict.isvm.model import Data, Prior, State
from bayesdict.isvm.predict import MixtureClassifier
from bayesdict.isvm.start import blank_parameters, run_pilot

# Noise blocks outside the sweep's own.
DEFAULTS, PILOT, WARM_UP = range(1, 4)
WARM_UP_PASSES = 20


class GibbsISVMClassifier(MixtureClassifier, Sampled[ISVMChain]):
    """A Dirichlet process mixture of linear SVMs, sampled by Gibbs with split-merge moves.

    The model is :eq:`isvm-target`, and :ref:`isvm-defaults` explains the defaults.

    Parameters
    ----------
    family : {"gaussian", "poisson", "bernoulli", "exponential", "multinomial"}
        The distribution of the rows within a cluster.
    n_sweeps : int
        Gibbs sweeps in each call of ``fit``.
    n_chains : int, optional
        Independent chains, whose draws are pooled. The default is four for up to 2000 rows, where
        chains are cheap and settle on different partitions, and otherwise one.
    backend, n_jobs, warm_start, random_state, verbose, checkpoint, checkpoint_every
        As in :class:`~bayesdict.JBDCClassifier`.
    n_threads : int, optional
        Threads for prediction. A sweep visits the rows in order, on one thread.
    c : float
        The weight of the hinge loss. From about 0.5 up, clusters split by label even when the
        labels are random.
    nu : float, optional
        ν, the prior standard deviation of each classifier weight.
    alpha : float
        α, the concentration: n rows expect about α ln(1 + n/α) clusters before they are seen.
    learn_alpha : bool
        Give α the prior Gamma(1, 1/``alpha``) and sample it.
    variance : float, optional
        σ², the Gaussian family's variance within a cluster, after scaling. By default it is
        sampled.
    scaling : {"columns", "common", "none"}
        Centre the columns and divide each by its standard deviation, or all by one number, or use
        them as they are. Only the Gaussian family clusters the scaled rows; every family's
        classifiers see them.
    split_merge : float, optional
        Split-merge proposals for each sweep, which may be a fraction. The default is 1, or less
        when a cluster has over 100 classifier weights.
    n_draws : int, optional
        The most draws that each chain keeps, all from its second half. The default is 100.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        The cluster of each training row. This and the next five describe the first chain's last
        draw, while predictions average all the kept draws.
    n_clusters_ : int
        The number of clusters.
    cluster_sizes_ : array of shape (n_clusters,)
        The rows in each.
    cluster_centers_ : array of shape (n_clusters, n_features)
        μ, in the units of ``X``.
    cluster_coef_ : array of shape (n_clusters, 1 or n_classes, n_features)
        Each cluster's classifier weights, in the units of ``X``.
    cluster_intercept_ : array of shape (n_clusters, 1 or n_classes)
        Their intercepts.
    trace_ : dict of arrays, indexed by chain and then by sweep from 0
        ``log_joint``, ``n_clusters``, ``largest_cluster``, ``alpha``, ``variance``, and the
        accepted ``splits_and_merges``.
    prior_ : Prior
        The prior that was used.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from bayesdict import GibbsISVMClassifier
    >>> X, y = make_moons(400, noise=0.15, random_state=0)
    >>> model = GibbsISVMClassifier(random_state=0).fit(X[:200], y[:200])
    >>> model.score(X[200:], y[200:]) > 0.95
    True
    """

    _FIXED_BY_THE_CHAIN = (
        *("family", "c", "nu", "alpha", "learn_alpha", "variance"),
        *("scaling", "n_chains", "n_draws"),
    )
    _STEERING = ("split_merge",)

    def __init__(
        self,
        family: str = "gaussian",
        n_sweeps: int = 300,
        backend: str = "cython",
        n_chains: int | None = None,
        n_jobs: int | None = None,
        n_threads: int | None = None,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: bool = False,
        *,
        c: float = 0.25,
        nu: float | None = None,
        alpha: float = 1.0,
        learn_alpha: bool = False,
        variance: float | None = None,
        scaling: str = "columns",
        split_merge: float | None = None,
        n_draws: int | None = None,
        checkpoint: str | PathLike | None = None,
        checkpoint_every: float = 60.0,
    ) -> None:
        self.family = family
        self.n_sweeps = n_sweeps
        self.backend = backend
        self.n_chains = n_chains
        self.n_jobs = n_jobs
        self.n_threads = n_threads
        self.warm_start = warm_start
        self.random_state = random_state
        self.verbose = verbose
        self.c = c
        self.nu = nu
        self.alpha = alpha
        self.learn_alpha = learn_alpha
        self.variance = variance
        self.scaling = scaling
        self.split_merge = split_merge
        self.n_draws = n_draws
        self.checkpoint = checkpoint
        self.checkpoint_every = checkpoint_every

    def fit(self, X: Any, y: Any) -> Self:
        """Run the chains on the rows ``X`` and labels ``y``."""
        return self._sample(X, y)

    def _default_n_chains(self, X: Floats) -> int:
        return 4 if len(X) <= 2000 else 1

    def _threads(self) -> int:
        return thread_count(self.n_threads)

    def _start_chains(self, X: Floats, labels: Integers, keys: list[Noise]) -> list[ISVMChain]:
        data, alpha = self._prepare(X, labels), check_positive("alpha", self.alpha)
        split_merge_rate(self.split_merge, data)
        pilot = run_pilot(data.U[:, :-1], keys[0].stream(DEFAULTS))
        learn_variance = self.variance is None and self.family == "gaussian"
        variance = pilot.variance if learn_variance else 1.0
        if self.variance is not None:
            variance = check_positive("variance", self.variance)
        self._family.check_fits(X.shape[1], variance)
        self.prior_ = Prior(
            self._family,
            self.c,
            pilot.default_nu(X.shape[1]) if self.nu is None else self.nu,
            alpha=Gamma(1, 1 / alpha) if self.learn_alpha else None,
            variance=InverseGamma(2, variance) if learn_variance else None,
        )
        return [self._start_chain(data, variance, key) for key in keys]

    def _start_chain(self, data: Data, variance: float, key: Noise) -> ISVMChain:
        # From one cluster the chain mixes badly, so each chain has a pilot partition of its own.
        z = run_pilot(data.U[:, :-1], key.stream(PILOT)).z
        state = State(z, *blank_parameters(z, data, self._family), self.alpha, variance)
        for number in range(WARM_UP_PASSES):
            noise = Noise(int(key.stream(WARM_UP, number).integers(2**63)))
            SWEEPS[self.backend](state, data, self.prior_, noise, reassign=False)
        return ISVMChain(state, data, self.prior_, key, self.n_draws or 100)

    def _configure(self, chain: ISVMChain) -> None:
        chain.split_merge = split_merge_rate(self.split_merge, chain.data)
        chain.backend = self.backend

    def _summarise(self) -> None:
        first = self._chains[0].state
        self._describe(first, 1 / first.variance)
        self._mixtures = [draw for chain in self._chains for draw in chain.draws.values()]
        self._loss = self.prior_.c, self.prior_.margin
