"""JBDC as a scikit-learn classifier, and the control to report beside it."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Self

import numpy as np

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.checks import check_choice
from bayesdict.core.estimator import Classifier
from bayesdict.core.noise import Noise, as_seed
from bayesdict.core.threads import serial_blas, thread_count
from bayesdict.jbdc.base import DictionaryEstimator
from bayesdict.jbdc.calibration import inner_folds
from bayesdict.jbdc.chain import FOLDS, Draw, JBDCChain
from bayesdict.jbdc.code_rules import CodeRule, fit_code_rule
from bayesdict.jbdc.gaussian_rule import GaussianRule, Reconstruction, fit_gaussian_rule
from bayesdict.jbdc.impute import predictive_moments
from bayesdict.jbdc.model import Data, Prior
from bayesdict.jbdc.scaling import SCALINGS, fit_scaler, resolve_scaling

RULES = ("gaussian", "linear", "refit")


class JBDCClassifier(Classifier, DictionaryEstimator):
    """A Beta-Bernoulli dictionary and a classifier, learned together by Gibbs sampling.

    The model is :eq:`jbdc-model`. It gives every feature one noise level, so choose a ``scaling``
    that makes them comparable. NaN means missing, in ``fit`` and in ``predict``; in ``fit`` it
    changes the defaults as :ref:`gap-defaults` lists.

    Parameters
    ----------
    n_atoms : int, optional
        K, at least 2. The default is 1.25 times the number of rows, and at most 1024.
    n_sweeps : int
        Gibbs sweeps in each call of ``fit``. With 0 the model predicts from its start.
    rule : {"gaussian", "linear", "refit"}
        How a draw classifies a new row: see :doc:`/jbdc/prediction`.
    scheme : {"printed", "collapsed"}
        Whether z is drawn given its weights, or with them integrated out. The posterior is the
        same, and the collapsed scheme mixes faster.
    backend : {"cython", "reference"}
        The compiled sweep or its slow, plain twin. One seed gives one chain on both.
    n_chains : int, optional
        Independent chains, whose draws are pooled. The default is one.
    n_jobs : int, optional
        Chains that joblib runs at once. It does not change the result.
    n_threads : int, optional
        Threads for each chain; by default the cores are shared out. It does not change the result.
    warm_start : bool
        If true, a further ``fit`` on the same data adds ``n_sweeps`` to the same chains. That
        also resumes a fit that Ctrl-C stopped.
    random_state : int or generator, optional
        The seed. A warm start keeps the seed that its chains began with.
    verbose : bool
        Show a progress bar on stderr.
    prior : Prior or dict, optional
        A whole :class:`~bayesdict.jbdc.Prior`, or some of its numbers, such as ``{"a": 2}``, to
        change in the default. It applies to the scaled rows.
    dict_init : array of shape (n_atoms, n_features), optional
        The starting dictionary, in the units of ``X``.
    n_nonzero_coefs : int, optional
        The most atoms in the code of a new row, clipped to the atoms and features there are. By
        default ``transform`` allows 50, and the linear and refit rules choose up to 50.
    n_draws : int, optional
        The most draws that each chain keeps for prediction, all from its second half. The default
        is 8, falling to 2 by 60,000 rows, where draws are large and differ little.
    scaling : {"auto", "none", "columns", "rows"}
        Standardise the columns, as a table needs, or bring each row to unit length, as images and
        spectra do. ``"auto"`` standardises only if ``X`` has gaps, and one column has over 10 times
        the median spread. In every case ``X`` is then divided by one constant, ``scale_``.
    checkpoint : path, optional
        A file that the run is saved to as it goes. If it is there already, ``fit`` goes on from it,
        and ends where an unbroken run would have: see :doc:`/saving`.
    checkpoint_every : float
        The seconds between checkpoints.

    Attributes
    ----------
    components_ : array of shape (atoms in use, n_features)
        The atoms in use in the first chain's last draw, in the units of ``X``.
    n_atoms_ : int
        How many those are.
    mean_ : array of shape (n_features,)
        What was taken from each column. It is the mean with gaps, with ``scaling="columns"``, or if
        the rows differ by under 3% of their length; otherwise it is 0.
    class_usage_ : array of shape (n_classes, atoms in use)
        The share of each class's rows that use each of those atoms.
    trace_ : dict of arrays, indexed by chain and then by sweep from 0
        ``log_joint`` as in :eq:`jbdc-traced-joint`, ``lambda_y``, ``lambda_h``, ``atoms_in_use``,
        ``atoms_per_row``, and with a third index for the class, ``lambda_s`` and ``lambda_t``.
    rule_settings_ : dict
        What inner cross-validation chose for the rule.
    prior_ : Prior
        The prior that was used.
    scale_ : float
        The root mean squared length of the training rows.
    classes_ : array of shape (n_classes,)
        The labels, in the order of the columns of ``predict_proba``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from bayesdict import JBDCClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = JBDCClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        n_atoms: int | None = None,
        n_sweeps: int = 100,
        rule: str = "gaussian",
        scheme: str = "printed",
        backend: str = "cython",
        n_chains: int | None = None,
        n_jobs: int | None = None,
        n_threads: int | None = None,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: bool = False,
        *,
        prior: Prior | Mapping[str, float] | None = None,
        dict_init: Any = None,
        n_nonzero_coefs: int | None = None,
        n_draws: int | None = None,
        scaling: str = "auto",
        checkpoint: str | PathLike | None = None,
        checkpoint_every: float = 60.0,
    ) -> None:
        self.n_atoms = n_atoms
        self.n_sweeps = n_sweeps
        self.rule = rule
        self.scheme = scheme
        self.backend = backend
        self.n_chains = n_chains
        self.n_jobs = n_jobs
        self.n_threads = n_threads
        self.warm_start = warm_start
        self.random_state = random_state
        self.verbose = verbose
        self.prior = prior
        self.dict_init = dict_init
        self.n_nonzero_coefs = n_nonzero_coefs
        self.n_draws = n_draws
        self.scaling = scaling
        self.checkpoint = checkpoint
        self.checkpoint_every = checkpoint_every

    def fit(self, X: Any, y: Any) -> Self:
        """Run the chains on the rows ``X`` and labels ``y``, then fit the rule to their draws."""
        check_choice("rule", self.rule, RULES)
        self._check_parameters(SCALINGS)
        return self._sample(X, y)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class for each row, averaged over the kept draws."""
        X = self._new_rows(X)
        with serial_blas():
            return self._rule.probabilities(self._scaled(X), thread_count(self.n_threads))

    def _has_label_channel(self, has_gaps: bool) -> bool:
        return self.rule == "linear" or not has_gaps

    def _conflicts(self, saved: JBDCChain) -> list[str]:
        return ["rule"] * (saved.data.label_channel != self._chains[0].data.label_channel)

    def _check_warm_start(self, X: Any, y: Any) -> None:
        super()._check_warm_start(X, y)
        if self.rule == "linear" and not self._chains[0].data.label_channel:
            raise ValueError(
                'rule="linear" needs the label channel, and these chains began without it because '
                "X has gaps. Set warm_start=False to start afresh."
            )

    def _summarise(self) -> None:
        first, n_threads = self._chains[0], thread_count(self.n_threads)
        data, last = first.data, self._describe_dictionary()
        self.class_usage_ = (data.one_hot.T @ (last.codes != 0)) / data.class_sizes[:, None]
        folds, draws = _folds(data.labels, first.noise.seed), self._draws
        self._rule: GaussianRule | CodeRule
        if self.rule == "gaussian":
            views = _reconstructions(draws, data)
            self._rule = fit_gaussian_rule(views, data.with_nan, data.labels, folds, n_threads)
        else:
            refit = self.rule == "refit"
            if data.observed is not None:  # Rows with gaps are slow to code: one draw a chain.
                draws = [chain.draws[max(chain.draws)] for chain in self._chains]
            self._rule = fit_code_rule(draws, data, refit, self.n_nonzero_coefs, folds, n_threads)
        self.rule_settings_ = self._rule.settings


class NoDictionaryControl(Classifier):
    """The gaussian rule, :eq:`jbdc-gaussian`, on the raw rows: JBDC without its dictionary.

    Report it beside :class:`~bayesdict.JBDCClassifier`, whose ``n_threads``, ``random_state``,
    ``scaling`` and ``rule_settings_`` it shares. The gap between the two is what the dictionary
    earns. Column means fill any gaps in the training rows.
    """

    _TAKES_GAPS = True

    def __init__(
        self, n_threads: int | None = None, random_state: Any = None, *, scaling: str = "auto"
    ) -> None:
        self.n_threads = n_threads
        self.random_state = random_state
        self.scaling = scaling

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the rule to the rows ``X`` and labels ``y``."""
        check_choice("scaling", self.scaling, SCALINGS)
        n_threads, seed = thread_count(self.n_threads), as_seed(self.random_state)
        with self._undone_on_error(), serial_blas():
            X, labels = self._training_data(X, y)
            self._scaler = fit_scaler(X, resolve_scaling(self.scaling, X, True), centred=False)
            self.scale_, Y = self._scaler.scale, self._scaler.apply(X)
            # The tiny variance only keeps the covariance invertible when no class has any spread.
            raw = Reconstruction(lambda rows: np.nan_to_num(Y[rows]), noise_variance=1e-12)
            self._rule = fit_gaussian_rule([raw], Y, labels, _folds(labels, seed), n_threads)
        self.rule_settings_ = self._rule.settings
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class for each row."""
        X = self._new_rows(X)
        with serial_blas():
            return self._rule.probabilities(self._scaler.apply(X), thread_count(self.n_threads))


def _folds(labels: Integers, seed: int) -> list[Flags]:
    return inner_folds(labels, Noise(seed).stream(FOLDS))


def _reconstructions(draws: list[Draw], data: Data) -> list[Reconstruction]:
    """One for each draw; or with gaps, the observed cells with the posterior mean in between."""
    if data.observed is None:
        return [_reconstruction(draw) for draw in draws]
    filled = np.where(data.observed, data.Y, predictive_moments(draws)[0])
    # The observed cells bring their own noise.
    noise = np.mean([1 / draw.lambda_y for draw in draws]) * (1 - data.observed.mean())
    return [Reconstruction(filled.__getitem__, float(noise) + 1e-12)]


def _reconstruction(draw: Draw) -> Reconstruction:
    return Reconstruction(lambda rows: draw.codes[rows] @ draw.phi, 1 / draw.lambda_y)
