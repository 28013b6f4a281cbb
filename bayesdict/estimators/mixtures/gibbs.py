"""Gibbs-iSVM as a scikit-learn classifier."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from os import PathLike
from typing import Any, Self

from numpy.random import Generator
from numpy.typing import ArrayLike

from bayesdict.core.arrays import Flags
from bayesdict.core.build import check_backend
from bayesdict.core.checks import check_choice
from bayesdict.core.noise import Noise, as_seed
from bayesdict.core.progress import stage
from bayesdict.estimators.inputs import parameters_of
from bayesdict.estimators.mixtures import schema
from bayesdict.estimators.mixtures.base import (
    N_DRAWS,
    Fitted,
    SampledMixtureClassifier,
    summarise_chains,
)
from bayesdict.estimators.mixtures.plan import plan_mixture, prior_of, training_data
from bayesdict.estimators.mixtures.trial import with_trial
from bayesdict.estimators.plan import Plan
from bayesdict.estimators.sampling import Run, sampling
from bayesdict.isvm.chain import ISVMChain, split_merge_rate, start_state
from bayesdict.isvm.model import SCHEMES, Data

PLANNING = 1  # The plan's noise block.
# The parameters that may not change while a chain goes on.
FIXED = (
    "family",
    "c",
    "nu",
    "alpha",
    "learn_alpha",
    "variance",
    "scaling",
    "n_chains",
    "n_draws",
    "held_out_trial",
)
STEERING = ("split_merge", "scheme")  # These may, but only in a warm start.
# In each fold of the held-out trial. Fewer draws would make the mixture look worse than it is.
TRIAL_SWEEPS_FOR_EACH_CHAIN = 25
# Below this many multiply-adds to score every row, chains in threads only queue for the GIL.
LEAST_WORK_FOR_THREADS = 100_000


@dataclass(eq=False, repr=False)
class GibbsISVMClassifier(SampledMixtureClassifier):
    """A Dirichlet process mixture of linear SVMs, sampled by Gibbs with split-merge moves.

    The model is :eq:`isvm-target`, and :ref:`isvm-defaults` explains the defaults.

    Parameters
    ----------
    family : {"gaussian", "diagonal", "poisson", "bernoulli", "exponential", "multinomial"}
        The distribution of the rows within a cluster. The Gaussian has one variance for all
        clusters and columns, and :doc:`the diagonal one </isvm/diagonal>` has one for each.
    n_sweeps : int
        Gibbs sweeps in each call of ``fit``.
    n_chains : int, optional
        Independent chains, whose draws are pooled. The default is four for up to 2000 rows, where
        chains are cheap and settle on different partitions, and otherwise one.
    backend, n_jobs, warm_start, random_state, verbose, checkpoint, checkpoint_every
        As in :class:`~bayesdict.JBDCClassifier`.
    n_threads : int, optional
        Threads, by default one for each core. A sweep visits the rows in order, on one thread, so
        on large data they each take a chain, unless ``n_jobs`` is given. They also predict.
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
        them as they are. Only the two Gaussian families cluster the scaled rows; every family's
        classifiers see them.
    split_merge : float, optional
        Proposals of :doc:`the cheap split-merge move </isvm/split-merge>` in each sweep. The
        default is 2 for each row, or fewer on large data. With 0 the informed move is off too.
    scheme : {"collapsed", "printed"}
        Whether μ is integrated out of the steps for z and σ². With ``split_merge=0``, the printed
        scheme is the poster's four steps.
    n_draws : int, optional
        The most draws that each chain keeps, all from its second half. The default is 100.
    held_out_trial : bool
        Whether :ref:`held-out rows <held-out-trial>` calibrate the probabilities, and may put a
        single cluster in the mixture's place for prediction. The chains are the same either way.

    Attributes
    ----------
    plan_ : Plan
        What was chosen from the data, and why: see :class:`~bayesdict.estimators.plan.Plan`.
    labels_ : array of shape (n_samples,)
        The cluster of each training row. This and the next five describe the kept draw that
        :ref:`best represents them all <representative-draw>`, while predictions average them.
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
    n_clusters_posterior_ : dict
        The posterior probability of each number of clusters, from the chains' second halves.
    trace_ : dict of arrays, indexed by chain and then by sweep from 0
        ``log_joint``, ``n_clusters``, ``largest_cluster``, ``alpha``, ``variance``, and the
        accepted ``splits_and_merges``.
    draws_ : dict of arrays, indexed by chain and then by kept draw
        The clusters of each draw, in the units of ``X``: see :ref:`kept-draws`.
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

    _schema = schema.GIBBS

    family: str = "gaussian"
    n_sweeps: int = 300
    backend: str = "cython"
    n_chains: int | None = None
    n_jobs: int | None = None
    n_threads: int | None = None
    warm_start: bool = False
    random_state: Any = None
    verbose: bool = False
    _: KW_ONLY
    c: float = 0.25
    nu: float | None = None
    alpha: float = 1.0
    learn_alpha: bool = False
    variance: float | None = None
    scaling: str = "columns"
    split_merge: float | None = None
    n_draws: int | None = None
    checkpoint: str | PathLike | None = None
    checkpoint_every: float = 60.0
    held_out_trial: bool = True
    scheme: str = "collapsed"

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Run the chains on the rows ``X`` and labels ``y``.

        Rows with the same entry in ``groups``, such as a subject's, are held out together.
        """
        check_backend(self.backend)
        check_choice("scheme", self.scheme, SCHEMES)
        with sampling(self, X, y, FIXED, STEERING, groups=groups) as run:
            plan = run.plan or self._plan(run)
            self.prior_ = prior_of(plan, parameters_of(self))
            chains = run.chains or self._start_chains(plan, run)
            self._configure(chains, run)
            run.advance(plan, chains)
            self._keep_draws(chains, hinge=(self.prior_.c, self.prior_.margin))
        return self

    def _plan(self, run: Run) -> Plan:
        rng = Noise(run.seed).stream(PLANNING)
        plan = plan_mixture(run.X, run.labels, parameters_of(self), rng, self._column_names)
        data = training_data(plan, run.X, run.labels)
        fit_briefly = partial(self._fit_briefly, plan, data, rng) if self.held_out_trial else None
        return with_trial(plan, data, run.groups, fit_briefly, rng)

    def _fit_briefly(self, plan: Plan, data: Data, rng: Generator, training: Flags) -> Fitted:
        data = data._subset(training)
        prior = prior_of(plan, parameters_of(self))
        noise = Noise(as_seed(rng))
        state = start_state(data, prior, self.alpha, plan.variance, noise)
        chain = ISVMChain(state, data, prior, noise, N_DRAWS, self.backend)
        self._steer(chain)
        while chain.n_sweeps < TRIAL_SWEEPS_FOR_EACH_CHAIN * min(plan.n_chains, 4):
            chain.step()
        return summarise_chains([chain], hinge=(prior.c, prior.margin))

    def _start_chains(self, plan: Plan, run: Run) -> list[ISVMChain]:
        data = training_data(plan, run.X, run.labels)
        n_draws = self.n_draws or N_DRAWS
        chains = []
        with stage("starting", plan.n_chains, "chain") as bar:
            for number in range(plan.n_chains):
                noise = Noise(run.seed, number)
                state = start_state(data, self.prior_, self.alpha, plan.variance, noise)
                chain = ISVMChain(state, data, self.prior_, noise, n_draws, self.backend)
                self._steer(chain)
                chain.step()  # Settings that cannot work fail here, while an earlier fit stands.
                chains.append(chain)
                bar.advance()
        return chains

    def _steer(self, chain: ISVMChain) -> None:
        """Apply the settings that a warm start may change."""
        chain.split_merge = split_merge_rate(self.split_merge, chain.data)
        chain.scheme = self.scheme
        chain.backend = self.backend

    def _configure(self, chains: list[ISVMChain], run: Run) -> None:
        data = chains[0].data
        for chain in chains:
            self._steer(chain)
        # A sweep runs on one thread, so on large data each thread takes a chain.
        if self.n_jobs is None and data.U.size * data.n_scores >= LEAST_WORK_FOR_THREADS:
            run.n_jobs = max(run.n_jobs, run.n_threads)
