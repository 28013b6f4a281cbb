"""Max-margin DP-means as a scikit-learn classifier."""

from functools import partial
from typing import Any, Self

from scipy.special import chdtri

from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.checks import check_choice, check_count
from bayesdict.core.noise import Noise, as_seed
from bayesdict.core.threads import serial_blas
from bayesdict.isvm.families import Gaussian
from bayesdict.isvm.model import Data
from bayesdict.isvm.predict import Mixture, MixtureClassifier
from bayesdict.isvm.start import fit_from_each, run_pilot
from bayesdict.m2dpm.fit import Fit, minimise
from bayesdict.m2dpm.model import Settings

# Noise blocks.
DEFAULTS, STARTS = range(2)
# A newborn's centre is its row, and a 0 there would put every other row infinitely far away.
SMOOTHING = 0.01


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

    Attributes
    ----------
    labels_, n_clusters_, cluster_sizes_, cluster_centers_, cluster_coef_, cluster_intercept_
        As in :class:`~bayesdict.GibbsISVMClassifier`. They and the next two describe the fit that
        starts with one cluster, which counts clusters best.
    objective_ : float
        The final value of J.
    n_iter_ : int
        The rounds taken.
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

    _column_means: Floats | None

    def __init__(
        self,
        family: str = "gaussian",
        n_starts: int = 10,
        gate: str = "soft",
        backend: str = "cython",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
        *,
        c: float = 0.25,
        nu: float | None = None,
        penalty: float | None = None,
        gate_weight: float | None = None,
        scaling: str = "columns",
        max_iter: int = 50,
        tol: float = 1e-4,
    ) -> None:
        self.family = family
        self.n_starts = n_starts
        self.gate = gate
        self.backend = backend
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.c = c
        self.nu = nu
        self.penalty = penalty
        self.gate_weight = gate_weight
        self.scaling = scaling
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any) -> Self:
        """Minimise the objective on the rows ``X`` and labels ``y``, from each start."""
        check_choice("gate", self.gate, ("soft", "hard"))
        check_count("n_starts", self.n_starts, 0)
        noise = Noise(as_seed(self.random_state))
        with self._undone_on_error(), serial_blas():
            X, labels = self._training_data(X, y)
            self._column_means = None
            data = self._prepare(X, labels)
            self.settings_ = settings = self._choose_settings(data, noise)
            state, objectives = self._minimise(data, None)
            self._describe(state, settings.gate_weight)
            self.objective_, self.n_iter_ = float(objectives[-1]), len(objectives)
            starts = [_start(data, noise, number, self.n_starts) for number in range(self.n_starts)]
            fits = fit_from_each(partial(self._fit_from, data), starts, self.n_jobs, self.verbose)
            self._mixtures = [*fits] or [self._shown]
            self._loss, self._hard_gate = (settings.c, settings.margin), self.gate == "hard"
        return self

    def _minimise(self, data: Data, start: Integers | None) -> Fit:
        return minimise(data, self.settings_, start, self.backend, self.max_iter, self.tol)

    def _fit_from(self, data: Data, start: tuple[Integers, Integers]) -> Mixture:
        order, z = start
        shuffled = Data(data.X[order], data.labels[order], data.U[order])
        return Mixture.of(self._minimise(shuffled, z[order]).state, self.settings_.gate_weight)

    def _views(self, X: Floats) -> tuple[Floats, Floats]:
        gated, U = super()._views(X)
        if isinstance(self._family, Gaussian):
            return gated, U
        if self._column_means is None:
            self._column_means = self._family.column_means(X)
        return (1 - SMOOTHING) * gated + SMOOTHING * self._column_means, U

    def _choose_settings(self, data: Data, noise: Noise) -> Settings:
        (n, d), pilot = data.X.shape, run_pilot(data.U[:, :-1], noise.stream(DEFAULTS))
        defaults = {
            "nu": pilot.default_nu(d),
            "gate_weight": 1 / pilot.variance if self.family == "gaussian" else 1.0,
            "penalty": float(chdtri(d, 1 / n)),
        }
        given = {name: getattr(self, name) for name in defaults if getattr(self, name) is not None}
        return Settings(self._family, self.c, **defaults | given)


def _start(data: Data, noise: Noise, number: int, n_starts: int) -> tuple[Integers, Integers]:
    # From coarse to fine: descent seldom merges clusters, so the starts must vary their number.
    rng, share = noise.stream(STARTS, number), (number + 1) / n_starts
    return rng.permutation(len(data.X)), run_pilot(data.U[:, :-1], rng, share).z
