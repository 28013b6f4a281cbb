"""dpMNL as a scikit-learn classifier."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from os import PathLike
from typing import Any, Self

from numpy.random import Generator
from numpy.typing import ArrayLike

from bayesdict.baselines.dpmnl import Prior
from bayesdict.baselines.dpmnl_chain import DPMNLChain
from bayesdict.core.arrays import Flags
from bayesdict.core.checks import check_choice, check_positive
from bayesdict.core.distributions import InverseGamma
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
from bayesdict.estimators.plan import Choice, Plan
from bayesdict.estimators.sampling import Run, sampling
from bayesdict.isvm.model import Data

PLANNING = 1  # The plan's noise block.
# The parameters that may not change while a chain goes on.
FIXED = ("family", "nu", "alpha", "variance", "scaling", "n_chains", "n_draws", "held_out_trial")
TRIAL_SWEEPS = 16  # For each fold of the held-out trial.
# A sweep breaks about α ln n sticks, one at a time.
LARGEST_ALPHA = 1000
MEAN_ALPHA = 1.0  # Of its prior, when it is learned.


@dataclass(eq=False, repr=False)
class DPMNLClassifier(SampledMixtureClassifier):
    """A Dirichlet process mixture of Gaussians, with a multinomial logit in each cluster.

    It is Shahbaba and Neal's model, but for the differences in :doc:`/isvm/baselines`.

    Parameters
    ----------
    n_sweeps, n_jobs, n_threads, warm_start, random_state, verbose
        As in :class:`~bayesdict.GibbsISVMClassifier`.
    n_chains : int, optional
        Independent chains, whose draws are pooled. The default is four for up to 2000 rows, and
        otherwise one.
    family : {"diagonal", "gaussian"}, optional
        The default, :doc:`the diagonal family </isvm/diagonal>`, has a variance for each cluster
        and column. The Gaussian has one for them all, and is the default if ``variance`` is given.
    nu : float, optional
        ν, the prior standard deviation of each classifier weight. By default it is sampled.
    alpha : float, optional
        α, the concentration, at most 1000. By default it is sampled, under the prior Gamma(1, 1).
    variance, scaling, n_draws, checkpoint, checkpoint_every, held_out_trial
        As in :class:`~bayesdict.GibbsISVMClassifier`.

    Attributes
    ----------
    labels_, n_clusters_, cluster_sizes_, cluster_centers_, cluster_coef_, cluster_intercept_
        As in :class:`~bayesdict.GibbsISVMClassifier`.
    n_clusters_posterior_ : dict
        The posterior probability of each number of clusters, from the chains' second halves.
    trace_ : dict of arrays, indexed by chain and then by sweep from 0
        ``log_joint``, ``n_clusters``, ``variance``, ``alpha``, ``nu``, the share of the
        classifiers' moves that was ``accepted``, and the accepted ``splits_and_merges``.
    draws_ : dict of arrays, indexed by chain and then by kept draw
        The clusters of each draw, in the units of ``X``: see :ref:`kept-draws`.
    plan_ : Plan
        What was chosen from the data, and why.
    prior_ : Prior
        The prior that was used. Its ``weight_variance`` is the prior of ν², if that is sampled.

    Examples
    --------
    >>> from bayesdict.baselines import DPMNLClassifier
    >>> from bayesdict.datasets import make_local_rules
    >>> X, y, *_ = make_local_rules(800, random_state=0)
    >>> model = DPMNLClassifier(n_sweeps=50, random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.85
    True
    """

    _schema = schema.DPMNL

    n_sweeps: int = 100
    n_chains: int | None = None
    n_jobs: int | None = None
    n_threads: int | None = None
    warm_start: bool = False
    random_state: Any = None
    verbose: bool = False
    _: KW_ONLY
    family: str | None = None
    nu: float | None = None
    alpha: float | None = None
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
            self.prior_ = self._prior(plan)
            chains = run.chains or self._start_chains(plan, run)
            run.advance(plan, chains)
            self._keep_draws(chains, hinge=None)
        return self

    @property
    def _first_alpha(self) -> float:
        return MEAN_ALPHA if self.alpha is None else check_positive("alpha", self.alpha)

    def _prior(self, plan: Plan) -> Prior:
        alpha = {"alpha": self._first_alpha, "learn_alpha": self.alpha is None}
        shared = prior_of(plan, {**parameters_of(self), **alpha})
        return Prior(
            plan.family,
            nu=plan.nu,
            alpha=shared.alpha,
            variance=shared.variance,
            weight_variance=InverseGamma(1, plan.nu**2) if plan.learn_nu else None,
        )

    def _plan(self, run: Run) -> Plan:
        family = self.family
        if family is None:
            family = "diagonal" if self.variance is None else "gaussian"
        check_choice("family", family, ("diagonal", "gaussian"))
        alpha = self._first_alpha
        if alpha > LARGEST_ALPHA:
            raise ValueError(f"alpha must be at most {LARGEST_ALPHA} for dpMNL; got {alpha:g}.")
        rng = Noise(run.seed).stream(PLANNING)
        parameters = dict(parameters_of(self), family=family)
        plan = plan_mixture(run.X, run.labels, parameters, rng, self._column_names)
        learn_nu = Choice(self.nu is None, "ν is sampled from that first value, unless it is given")
        plan = Plan.of(**dict(plan.choices), learn_nu=learn_nu)
        data = training_data(plan, run.X, run.labels)
        fit_briefly = partial(self._fit_briefly, plan, data, rng) if self.held_out_trial else None
        return with_trial(plan, data, run.groups, fit_briefly, rng)

    def _fit_briefly(self, plan: Plan, data: Data, rng: Generator, training: Flags) -> Fitted:
        data = data._subset(training)
        prior = self._prior(plan)
        noise = Noise(as_seed(rng))
        chain = DPMNLChain(data, prior, self._first_alpha, plan.variance, noise, N_DRAWS)
        while chain.n_sweeps < TRIAL_SWEEPS:
            chain.step()
        return summarise_chains([chain], hinge=None)

    def _start_chains(self, plan: Plan, run: Run) -> list[DPMNLChain]:
        alpha = self._first_alpha
        data = training_data(plan, run.X, run.labels)
        n_draws = self.n_draws or N_DRAWS
        noises = [Noise(run.seed, number) for number in range(plan.n_chains)]
        with stage("starting", len(noises), "chain") as bar:
            start = bar.counting(DPMNLChain)
            return [
                start(data, self.prior_, alpha, plan.variance, noise, n_draws) for noise in noises
            ]
