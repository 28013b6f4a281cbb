"""The variational infinite SVM as a scikit-learn classifier."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_count
from bayesdict.core.noise import Noise, as_seed
from bayesdict.core.progress import stage
from bayesdict.estimators.inputs import check_labelled, fitting, parameters_of
from bayesdict.estimators.mixtures import schema
from bayesdict.estimators.mixtures.base import Fitted, MixtureClassifier, fit_from_each
from bayesdict.estimators.mixtures.plan import plan_averaging, plan_mixture, prior_of, training_data
from bayesdict.estimators.sampling import announce
from bayesdict.isvm.model import Data, Partition, Prior
from bayesdict.isvm.start import k_means
from bayesdict.variational.expectations import law_of, mean_of
from bayesdict.variational.fit import minimise
from bayesdict.variational.model import clustering_cost
from bayesdict.variational.predict import AveragedMixture

PLANNING, STARTS = range(2)  # Noise blocks.
# A cluster with less responsibility than this has learned nothing, and stays out of the gate.
LEAST_COUNT = 0.01


class _Summary(NamedTuple):
    """One fit, without its n × T responsibilities."""

    mixture: AveragedMixture
    shown: AveragedMixture
    partition: Partition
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
        With :ref:`many classes <many-classes>`, one fit from one cluster may take their place.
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

    def fit(self, X: Any, y: Any) -> Self:
        """Minimise the objective on the rows ``X`` and labels ``y``, from each start."""
        n_starts = check_count("n_starts", self.n_starts, 1)
        check_count("max_clusters", self.max_clusters, 1)
        noise = Noise(as_seed(self.random_state))
        with fitting(self):
            X, labels = check_labelled(self, X, y)
            asked, rng = parameters_of(self), noise.stream(PLANNING)
            self.plan_ = plan = plan_mixture(X, labels, asked, rng, self._column_names)
            self.prior_, data = prior_of(plan, asked), training_data(plan, X, labels)
            self.plan_ = plan_averaging(
                plan, data, n_starts, lambda rows, n: self._average(noise, rows, n)[0], rng
            )
            announce(self)
            fitted, best = self._average(noise, data, self.plan_.n_starts)
            self._keep(fitted, best.partition)
            self.objective_, self.n_iter_ = float(best.objectives[-1]), len(best.objectives)
        return self

    def _average(self, noise: Noise, data: Data, n_starts: int) -> tuple[Fitted, _Summary]:
        """The fits from so many starts, or with none from one cluster; and the one to show."""
        with stage("k-means", n_starts, "start") as bar:
            cluster = bar.counting(k_means)
            starts = [
                cluster(data, noise.stream(STARTS, n), (n + 1) / n_starts, self.max_clusters).z
                for n in range(n_starts)
            ]
        one_cluster = np.zeros(len(data.X), dtype=np.intp)
        fits = fit_from_each(self, partial(self._fit_from, data), starts or [one_cluster])
        # Not by F, which rewards cutting a true cluster in two to fit its labels.
        best = min(fits, key=lambda fit: fit.clustering_cost)
        return Fitted([fit.mixture for fit in fits], best.shown, (self.c, Prior.margin)), best

    def _fit_from(self, data: Data, start: Integers) -> _Summary:
        prior, effort = self.prior_, (self.backend, self.max_iter, self.tol)
        T, variance = self.max_clusters, self.plan_.variance
        state, objectives = minimise(
            data, prior, start, *effort, max_clusters=T, alpha=self.alpha, variance=variance
        )
        occupied, z = np.unique(state.r.argmax(axis=1), return_inverse=True)
        mu = np.array([mean_of(law_of(prior.family, each)) for each in state.factors[occupied]])
        return _Summary(
            AveragedMixture.of(state, np.flatnonzero(state.r.sum(axis=0) >= LEAST_COUNT)),
            AveragedMixture.of(state, occupied),
            Partition(z, mu, state.eta[occupied]),
            clustering_cost(state, data, prior),
            objectives,
        )
