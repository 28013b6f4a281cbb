"""Max-margin DP-means as a scikit-learn classifier, and its two-stage baseline."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

from numpy.typing import ArrayLike

from bayesdict.baselines.dpsvm import minimise_in_two_stages
from bayesdict.core.arrays import Flags, Integers
from bayesdict.core.checks import check_choice, check_runs
from bayesdict.core.noise import Noise, as_seed
from bayesdict.core.progress import stage
from bayesdict.estimators.folds import group_rows
from bayesdict.estimators.inputs import check_labelled, fitting, parameters_of
from bayesdict.estimators.mixtures import schema
from bayesdict.estimators.mixtures.base import Fitted, MixtureClassifier, smoothed
from bayesdict.estimators.mixtures.plan import plan_mixture, training_data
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
from bayesdict.isvm.model import Data
from bayesdict.isvm.predict import Mixture
from bayesdict.m2dpm.fit import Fit, minimise
from bayesdict.m2dpm.model import Settings


@dataclass(eq=False, repr=False)
class M2DPMClassifier(MixtureClassifier):
    """Max-margin DP-means: the infinite SVM's small-variance limit, fitted by descent.

    The objective is :eq:`m2dpm-objective`, and :ref:`isvm-defaults` explains the defaults.

    Parameters
    ----------
    family : {"gaussian", "poisson", "bernoulli", "exponential", "multinomial"}
        The divergence between a row and a centre.
    n_starts : int
        Predictions average this many fits, from k-means partitions that range from coarse to fine.
        With 0 they come from the single fit that starts with one cluster, as in the source.
    gate : {"soft", "hard"}
        Whether a new row weighs all the clusters' classifiers, or takes the nearest.
    backend, random_state, verbose
        As in :class:`~bayesdict.JBDCClassifier`.
    n_jobs : int, optional
        Fits that joblib runs at once. It does not change the result.
    c, nu, scaling
        As in :class:`~bayesdict.GibbsISVMClassifier`.
    penalty : float, optional
        λ, the price of a cluster. A row starts a new cluster when every other costs more.
    gate_weight : float, optional
        s, the weight of the divergence.
    max_iter : int
        The most rounds in a fit.
    tol : float
        A fit ends when a round lowers the objective by less than this share.
    held_out_trial : bool
        As in :class:`~bayesdict.GibbsISVMClassifier`.

    Attributes
    ----------
    labels_, n_clusters_, cluster_sizes_, cluster_centers_, cluster_coef_, cluster_intercept_
        As in :class:`~bayesdict.GibbsISVMClassifier`. They and the next two describe the fit that
        starts with one cluster, which counts clusters best.
    objective_ : float
        The final value of J.
    n_iter_ : int
        The rounds taken.
    plan_ : Plan
        What was chosen from the data, and why.
    settings_ : Settings
        The numbers that were used.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from bayesdict import M2DPMClassifier
    >>> X, y = make_moons(400, noise=0.15, random_state=0)
    >>> model = M2DPMClassifier(random_state=0).fit(X[:200], y[:200])
    >>> model.score(X[200:], y[200:]) > 0.95
    True
    """

    _schema = schema.M2DPM
    _minimise = staticmethod(minimise)

    family: str = "gaussian"
    n_starts: int = 10
    gate: str = "soft"
    backend: str = "cython"
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool = False
    _: KW_ONLY
    c: float = 0.25
    nu: float | None = None
    penalty: float | None = None
    gate_weight: float | None = None
    scaling: str = "columns"
    max_iter: int = 50
    tol: float = 1e-4
    held_out_trial: bool = True

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Minimise the objective on the rows ``X`` and labels ``y``, from each start.

        Rows with the same entry in ``groups``, such as a subject's, are held out together.
        """
        check_choice("gate", self.gate, ("soft", "hard"))
        check_runs("n_starts", self.n_starts, 0)
        noise = Noise(as_seed(self.random_state))
        with fitting(self):
            X, labels = check_labelled(self, X, y)
            groups = group_rows(X, groups, labels)
            # Plan.
            rng = noise.stream(PLANNING)
            plan = plan_mixture(X, labels, parameters_of(self), rng, self._column_names)
            self.settings_ = Settings(
                plan.family, self.c, plan.nu, gate_weight=plan.gate_weight, penalty=plan.penalty
            )
            data = training_data(plan, X, labels)
            centre = None if self.family == "gaussian" else plan.family.column_means(data.X)
            data.X = smoothed(data.X, centre)
            # Start. A round visits the rows in turn, so their order is part of a start.
            starts = k_means_starts(data, self.n_starts, noise, shuffle=True)
            fit_briefly = partial(self._fit_briefly, data, starts) if self.held_out_trial else None
            self.plan_ = with_trial(plan, data, groups, fit_briefly, rng)
            announce(self)
            # Run: first the fit to show, and then those to average.
            with stage("from one cluster"):
                fit = self._descend(data, None)
            shown = self._summarise(fit)
            mixtures = [shown]
            if self.n_starts and self.plan_.predictor != "one cluster":
                mixtures = descend_from_each(
                    starts, data, self._descend, self._summarise, self.n_jobs
                )
            # Summarise.
            fitted = self._predictor(mixtures)._replace(shown=shown, smoothing_target=centre)
            self._keep(fitted, fit.state, data)
            self.objective_ = float(fit.objectives[-1])
            self.n_iter_ = len(fit.objectives)
        return self

    def _fit_briefly(self, data: Data, starts: list[Start], training: Flags) -> Fitted:
        few = trial_starts(starts, training)
        descend = partial(self._descend, max_iter=TRIAL_ROUNDS)
        rows = data._subset(training)
        return self._predictor(descend_from_each(few, rows, descend, self._summarise, self.n_jobs))

    def _descend(self, data: Data, z: Integers | None, max_iter: int | None = None) -> Fit:
        max_iter = max_iter or self.max_iter
        return self._minimise(data, self.settings_, z, self.backend, max_iter, self.tol)

    def _summarise(self, fit: Fit) -> Mixture:
        return Mixture.of(fit.state, self.settings_.gate_weight)

    def _predictor(self, mixtures: list[Mixture]) -> Fitted:
        hinge = self.settings_.c, self.settings_.margin
        return Fitted(mixtures, mixtures[0], hinge, hard_gate=self.gate == "hard")


class DPSVMClassifier(M2DPMClassifier):
    """DP-means on the rows alone, followed by a linear SVM in each cluster.

    It has the attributes, starts and gate of :class:`~bayesdict.M2DPMClassifier`. The
    one difference is that no label moves a row, so the two show what joint training is worth.

    Parameters
    ----------
    family, n_starts, gate, backend, n_jobs, random_state, verbose
        As in :class:`~bayesdict.M2DPMClassifier`.
    c, nu, penalty, gate_weight, scaling, max_iter, tol, held_out_trial
        Likewise.

    Examples
    --------
    >>> from bayesdict.baselines import DPSVMClassifier
    >>> from bayesdict.datasets import make_local_rules
    >>> X, y, *_ = make_local_rules(800, random_state=0)
    >>> DPSVMClassifier(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.85
    True
    """

    _minimise = staticmethod(minimise_in_two_stages)  # type: ignore[assignment]
