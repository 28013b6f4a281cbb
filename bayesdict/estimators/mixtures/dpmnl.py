"""dpMNL as a scikit-learn classifier."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from os import PathLike
from typing import Any, Self

from numpy.random import Generator
from numpy.typing import ArrayLike

from bayesdict.baselines.dpmnl_chain import DPMNLChain
from bayesdict.core.arrays import Flags
from bayesdict.core.checks import check_positive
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
from bayesdict.isvm.model import Data

PLANNING = 1  # The plan's noise block.
# The parameters that may not change while a chain goes on.
FIXED = ("nu", "alpha", "variance", "scaling", "n_chains", "n_draws", "held_out_trial")
TRIAL_SWEEPS = 16  # For each fold of the held-out trial.
# A sweep breaks about α ln n sticks, one at a time.
LARGEST_ALPHA = 1000


@dataclass(eq=False, repr=False)
class DPMNLClassifier(SampledMixtureClassifier):
    """A Dirichlet process mixture of Gaussians, with a multinomial logit in each cluster.

    It is Gibbs-iSVM's model with :eq:`dpmnl-logit` in place of the hinge's factor.

    Parameters
    ----------
    n_sweeps, n_jobs, n_threads, warm_start, random_state, verbose
        As in :class:`~bayesdict.GibbsISVMClassifier`.
    n_chains : int, optional
        Independent chains, whose draws are pooled. The default is four for up to 2000 rows, and
        otherwise one.
    nu, alpha, variance, scaling, n_draws, checkpoint, checkpoint_every, held_out_trial
        As in :class:`~bayesdict.GibbsISVMClassifier`, but ``alpha`` is at most 1000.

    Attributes
    ----------
    labels_, n_clusters_, cluster_sizes_, cluster_centers_, cluster_coef_, cluster_intercept_
        As in :class:`~bayesdict.GibbsISVMClassifier`.
    n_clusters_posterior_ : dict
        The posterior probability of each number of clusters, from the chains' second halves.
    trace_ : dict of arrays, indexed by chain and then by sweep from 0
        ``log_joint``, ``n_clusters``, ``variance``, and the share of the classifiers' moves that
        was ``accepted``.
    draws_ : dict of arrays, indexed by chain and then by kept draw
        The clusters of each draw, in the units of ``X``: see :ref:`kept-draws`.
    plan_ : Plan
        What was chosen from the data, and why.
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

    family = "gaussian"
    _schema = schema.DPMNL

    n_sweeps: int = 100
    n_chains: int | None = None
    n_jobs: int | None = None
    n_threads: int | None = None
    warm_start: bool = False
    random_state: Any = None
    verbose: bool = False
    _: KW_ONLY
    nu: float | None = None
    alpha: float = 1.0
    variance: float | None = None
    scaling: str = "columns"
    n_draws: int | None = None
    checkpoint: str | PathLike | None = None
    checkpoint_every: float = 60.0
    held_out_trial: bool = True

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Run the chains on the rows ``X`` and labels ``y``.

        Rows with the same entry in ``groups``, such as a subject's, are held out together.
        """
        with sampling(self, X, y, FIXED, groups=groups) as run:
            plan = run.plan or self._plan(run)
            self.prior_ = prior_of(plan, parameters_of(self))
            chains = run.chains or self._start_chains(plan, run)
            run.advance(plan, chains)
            self._keep_draws(chains, hinge=None)
        return self

    def _plan(self, run: Run) -> Plan:
        alpha = check_positive("alpha", self.alpha)
        if alpha > LARGEST_ALPHA:
            raise ValueError(f"alpha must be at most {LARGEST_ALPHA} for dpMNL; got {alpha:g}.")
        rng = Noise(run.seed).stream(PLANNING)
        plan = plan_mixture(run.X, run.labels, parameters_of(self), rng, self._column_names)
        data = training_data(plan, run.X, run.labels)
        fit_briefly = partial(self._fit_briefly, plan, data, rng) if self.held_out_trial else None
        return with_trial(plan, data, run.groups, fit_briefly, rng)

    def _fit_briefly(self, plan: Plan, data: Data, rng: Generator, training: Flags) -> Fitted:
        data = data._subset(training)
        prior = prior_of(plan, parameters_of(self))
        noise = Noise(as_seed(rng))
        chain = DPMNLChain(data, prior, float(self.alpha), plan.variance, noise, N_DRAWS)
        while chain.n_sweeps < TRIAL_SWEEPS:
            chain.step()
        return summarise_chains([chain], hinge=None)

    def _start_chains(self, plan: Plan, run: Run) -> list[DPMNLChain]:
        alpha = float(self.alpha)
        data = training_data(plan, run.X, run.labels)
        n_draws = self.n_draws or N_DRAWS
        noises = [Noise(run.seed, number) for number in range(plan.n_chains)]
        with stage("starting", len(noises), "chain") as bar:
            start = bar.counting(DPMNLChain)
            return [
                start(data, self.prior_, alpha, plan.variance, noise, n_draws) for noise in noises
            ]
