"""The variational infinite SVM as a scikit-learn classifier."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.checks import check_count, check_runs
from bayesdict.core.noise import Noise, as_seed
from bayesdict.estimators.folds import group_rows
from bayesdict.estimators.inputs import check_labelled, fitting, parameters_of
from bayesdict.estimators.mixtures import schema
from bayesdict.estimators.mixtures.base import Fitted, MixtureClassifier
from bayesdict.estimators.mixtures.plan import plan_mixture, prior_of, training_data
from bayesdict.estimators.mixtures.starts import (
    PLANNING,
    TRIAL_ROUNDS,
    Start,
    descend_from_each,
    k_means_starts,
    trial_starts,
)
from bayesdict.estimators.mixtures.trial import with_trial
from bayesdict.estimators.sampling import announce
from bayesdict.isvm.model import Data, Partition
from bayesdict.variational.expectations import law_of, mean_of
from bayesdict.variational.fit import Fit, minimise
from bayesdict.variational.model import clustering_cost
from bayesdict.variational.predict import AveragedMixture

# A cluster with less responsibility than this has learned nothing, and stays out of the gate.
LEAST_COUNT = 0.01


class _Summary(NamedTuple):
    """One fit, without its n × T responsibilities."""

    mixture: AveragedMixture  #: The clusters that predict.
    shown: AveragedMixture  #: Those that are the most responsible for some row.
    partition: Partition  #: The same, with each row in one and with the means of μ.
    clustering_cost: float
    objectives: Floats


@dataclass(eq=False, repr=False)
class VariationalISVMClassifier(MixtureClassifier):
    """The original infinite SVM, in which the hinge loss is that of the averaged classifier.

    The objective is :eq:`variational-objective`, and :ref:`isvm-defaults` explains the defaults.

    Parameters
    ----------
    family : {"gaussian", "poisson", "bernoulli", "exponential", "multinomial"}
        The distribution of the rows within a cluster.
    n_starts : int
        Predictions average this many fits, from k-means partitions that range from coarse to fine.
    max_clusters : int
        T, the truncation. A fit leaves the clusters that it does not need empty.
    backend, random_state, verbose
        As in :class:`~bayesdict.JBDCClassifier`.
    n_jobs : int, optional
        Fits that joblib runs at once. It does not change the result.
    c, nu, alpha, scaling
        As in :class:`~bayesdict.GibbsISVMClassifier`.
    variance : float, optional
        σ², the Gaussian family's variance within a cluster, after scaling. By default it is
        estimated.
    max_iter : int
        The most rounds in a fit.
    tol : float
        A fit ends when a round lowers the objective by less than this for each row.
    held_out_trial : bool
        As in :class:`~bayesdict.GibbsISVMClassifier`.

    Attributes
    ----------
    labels_, n_clusters_, cluster_sizes_, cluster_centers_, cluster_coef_, cluster_intercept_
        As in :class:`~bayesdict.GibbsISVMClassifier`. They and the next two describe the fit
        whose clusters explain ``X`` best. Each row counts in its most responsible cluster, and
        the parameters are means under q.
    objective_ : float
        The final value of F.
    n_iter_ : int
        The rounds taken.
    plan_ : Plan
        What was chosen from the data, and why.
    prior_ : Prior
        The prior that was used.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from bayesdict import VariationalISVMClassifier
    >>> X, y = make_moons(400, noise=0.15, random_state=0)
    >>> model = VariationalISVMClassifier(random_state=0).fit(X[:200], y[:200])
    >>> model.score(X[200:], y[200:]) > 0.95
    True
    """

    _schema = schema.VARIATIONAL

    family: str = "gaussian"
    n_starts: int = 10
    max_clusters: int = 20
    backend: str = "cython"
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool = False
    _: KW_ONLY
    c: float = 0.25
    nu: float | None = None
    alpha: float = 1.0
    variance: float | None = None
    scaling: str = "columns"
    max_iter: int = 50
    tol: float = 1e-3
    held_out_trial: bool = True

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Minimise the objective on the rows ``X`` and labels ``y``, from each start.

        Rows with the same entry in ``groups``, such as a subject's, are held out together.
        """
        n_starts = check_runs("n_starts", self.n_starts, 1)
        check_count("max_clusters", self.max_clusters, 1)
        noise = Noise(as_seed(self.random_state))
        with fitting(self):
            X, labels = check_labelled(self, X, y)
            groups = group_rows(X, groups, labels)
            # Plan.
            parameters = parameters_of(self)
            rng = noise.stream(PLANNING)
            self.plan_ = plan_mixture(X, labels, parameters, rng, self._column_names)
            self.prior_ = prior_of(self.plan_, parameters)
            data = training_data(self.plan_, X, labels)
            # Start.
            starts = k_means_starts(data, n_starts, noise, max_clusters=self.max_clusters)
            fit_briefly = partial(self._fit_briefly, data, starts) if self.held_out_trial else None
            self.plan_ = with_trial(self.plan_, data, groups, fit_briefly, rng)
            announce(self)
            # Run.
            summarise = partial(self._summarise, data)
            fits = descend_from_each(starts, data, self._descend, summarise, self.n_jobs)
            # Summarise. F cannot choose, as it rewards cutting a cluster in two to fit its labels.
            best = min(fits, key=lambda fit: fit.clustering_cost)
            self._keep(self._predictor(fits)._replace(shown=best.shown), best.partition, data)
            self.objective_ = float(best.objectives[-1])
            self.n_iter_ = len(best.objectives)
        return self

    def _fit_briefly(self, data: Data, starts: list[Start], training: Flags) -> Fitted:
        few = trial_starts(starts, training)
        descend = partial(self._descend, max_iter=TRIAL_ROUNDS)
        rows = data._subset(training)
        summarise = partial(self._summarise, rows)
        return self._predictor(descend_from_each(few, rows, descend, summarise, self.n_jobs))

    def _descend(self, data: Data, z: Integers, max_iter: int | None = None) -> Fit:
        return minimise(
            data,
            self.prior_,
            z,
            self.backend,
            max_iter or self.max_iter,
            self.tol,
            max_clusters=self.max_clusters,
            alpha=self.alpha,
            variance=self.plan_.variance,
        )

    def _summarise(self, data: Data, fit: Fit) -> _Summary:
        state = fit.state
        in_use = np.flatnonzero(state.r.sum(axis=0) >= LEAST_COUNT)
        occupied, z = np.unique(state.r.argmax(axis=1), return_inverse=True)
        laws = [law_of(self.prior_.family, factor) for factor in state.factors[occupied]]
        mu = np.array([mean_of(law) for law in laws])
        return _Summary(
            mixture=AveragedMixture.of(state, in_use),
            shown=AveragedMixture.of(state, occupied),
            partition=Partition(z, mu, state.eta[occupied]),
            clustering_cost=clustering_cost(state, data, self.prior_),
            objectives=fit.objectives,
        )

    def _predictor(self, fits: list[_Summary]) -> Fitted:
        hinge = self.prior_.c, self.prior_.margin
        return Fitted([fit.mixture for fit in fits], fits[0].shown, hinge)
