"""The variational infinite SVM as a scikit-learn classifier."""

from functools import partial
from typing import Any, Self

import numpy as np

from bayesdict.core.checks import check_count
from bayesdict.core.noise import Noise, as_seed
from bayesdict.core.threads import serial_blas
from bayesdict.isvm.model import Partition
from bayesdict.isvm.predict import MixtureClassifier
from bayesdict.isvm.start import default_prior, fit_from_each, run_pilot
from bayesdict.variational.expectations import law_of, mean_of
from bayesdict.variational.fit import minimise
from bayesdict.variational.model import State, clustering_cost
from bayesdict.variational.predict import AveragedMixture

# Noise blocks.
DEFAULTS, STARTS = range(2)
# A cluster with less responsibility than this has learned nothing, and stays out of the gate.
LEAST_COUNT = 0.01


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

    def __init__(
        self,
        family: str = "gaussian",
        n_starts: int = 10,
        max_clusters: int = 20,
        backend: str = "cython",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
        *,
        c: float = 0.25,
        nu: float | None = None,
        alpha: float = 1.0,
        variance: float | None = None,
        scaling: str = "columns",
        max_iter: int = 50,
        tol: float = 1e-3,
    ) -> None:
        self.family = family
        self.n_starts = n_starts
        self.max_clusters = max_clusters
        self.backend = backend
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.c = c
        self.nu = nu
        self.alpha = alpha
        self.variance = variance
        self.scaling = scaling
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any) -> Self:
        """Minimise the objective on the rows ``X`` and labels ``y``, from each start."""
        n_starts = check_count("n_starts", self.n_starts, 1)
        T = check_count("max_clusters", self.max_clusters, 1)
        noise = Noise(as_seed(self.random_state))
        with self._undone_on_error(), serial_blas():
            data = self._prepare(*self._training_data(X, y))
            rows = data.U[:, :-1]
            prior, variance = default_prior(
                self._family, rows, noise.stream(DEFAULTS), self.nu, self.variance, self.c
            )
            fit_from = partial(
                minimise,
                data,
                prior,
                backend=self.backend,
                max_iter=self.max_iter,
                tol=self.tol,
                max_clusters=T,
                alpha=self.alpha,
                variance=variance,
            )
            starts = [
                run_pilot(rows, noise.stream(STARTS, number), (number + 1) / n_starts, T).z
                for number in range(n_starts)
            ]
            self._mixtures, lowest = [], np.inf
            for state, objectives in fit_from_each(fit_from, starts, self.n_jobs, self.verbose):
                used = np.flatnonzero(state.r.sum(axis=0) >= LEAST_COUNT)
                self._mixtures.append(AveragedMixture.of(state, used))
                # Not by F, which rewards cutting a true cluster in two to fit its labels.
                if (cost := clustering_cost(state, data, prior)) < lowest:
                    lowest = cost
                    self.objective_, self.n_iter_ = float(objectives[-1]), len(objectives)
                    self._show(state)
            self.prior_, self._loss = prior, (prior.c, prior.margin)
        return self

    def _show(self, state: State) -> None:
        occupied, z = np.unique(state.r.argmax(axis=1), return_inverse=True)
        mu = np.array([mean_of(law_of(self._family, each)) for each in state.factors[occupied]])
        self._describe(Partition(z, mu, state.eta[occupied]), 1 / state.variance)
        self._shown = AveragedMixture.of(state, occupied)
