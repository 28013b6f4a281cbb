"""JBDC as a scikit-learn classifier, and the control to report beside it."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.linalg import norm
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bayesdict.core.arrays import Flags, Floats, Integers
from bayesdict.core.checks import as_finite_matrix, check_choice, check_count
from bayesdict.core.estimator import Classifier, SampledClassifier
from bayesdict.core.noise import Noise, as_seed
from bayesdict.core.omp import orthogonal_matching_pursuit
from bayesdict.core.threads import serial_blas, thread_count
from bayesdict.jbdc.calibration import inner_folds
from bayesdict.jbdc.chain import FOLDS, Draw, JBDCChain, prune, start_state
from bayesdict.jbdc.code_rules import LONGEST_DEFAULT_CODE, CodeRule, fit_code_rule
from bayesdict.jbdc.gaussian_rule import GaussianRule, Reconstruction, fit_gaussian_rule
from bayesdict.jbdc.model import SCHEMES, Data, Prior, check_n_atoms
from bayesdict.jbdc.start import check_state_fits, default_n_atoms, default_n_draws, resolve_prior

RULES = ("gaussian", "linear", "refit")


class JBDCClassifier(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, SampledClassifier[JBDCChain]
):
    """A Beta-Bernoulli dictionary and a classifier, learned together by Gibbs sampling.

    The model is :eq:`jbdc-model`. ``X`` is divided by one constant, ``scale_``, and is otherwise
    used as it is: standardise the columns of a table first.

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

    Attributes
    ----------
    components_ : array of shape (atoms in use, n_features)
        The atoms in use in the first chain's last draw, in the units of ``X``.
    n_atoms_ : int
        How many those are.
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

    _FIXED_BY_THE_CHAIN = ("n_atoms", "prior", "dict_init", "n_chains", "n_draws")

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

    def fit(self, X: Any, y: Any) -> Self:
        """Run the chains on the rows ``X`` and labels ``y``, then fit the rule to their draws."""
        check_choice("rule", self.rule, RULES)
        check_choice("scheme", self.scheme, SCHEMES)
        if self.n_nonzero_coefs is not None:
            check_count("n_nonzero_coefs", self.n_nonzero_coefs, 1)
        return self._sample(X, y)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class for each row, averaged over the kept draws."""
        Y = self._new_rows(X) / self.scale_
        with serial_blas():
            return self._rule.probabilities(Y, thread_count(self.n_threads))

    def transform(self, X: Any) -> Floats:
        """The sparse code of each row over ``components_``, by :eq:`omp`."""
        X, length = self._new_rows(X), self.n_nonzero_coefs or LONGEST_DEFAULT_CODE
        return orthogonal_matching_pursuit(X, self.components_, length, self.n_threads).toarray()

    def inverse_transform(self, X: Any) -> Floats:
        """The rows that the codes ``X`` stand for: ``X @ components_``."""
        check_is_fitted(self)
        return as_finite_matrix("The codes", X, self.n_atoms_) @ self.components_

    @property
    def _n_features_out(self) -> int:
        return self.n_atoms_

    def _start_chains(self, X: Floats, labels: Integers, keys: list[Noise]) -> list[JBDCChain]:
        self.scale_ = _root_mean_square(X)
        data = Data(X / self.scale_, labels)
        self.prior_ = prior = resolve_prior(self.prior, data)
        n_atoms, atoms = self.n_atoms, None
        if self.dict_init is not None:
            atoms = as_finite_matrix("dict_init", self.dict_init, X.shape[1]) / self.scale_
            if n_atoms not in (None, len(atoms)):
                raise ValueError(f"n_atoms is {n_atoms}, but dict_init has {len(atoms)} rows.")
            n_atoms = len(atoms)
        n_atoms = check_n_atoms(default_n_atoms(len(X)) if n_atoms is None else n_atoms)
        n_draws = self.n_draws or default_n_draws(len(X))
        check_state_fits(data, n_atoms, len(keys), n_draws)
        states = [start_state(data, n_atoms, prior, self.scheme, key, atoms) for key in keys]
        return [
            JBDCChain(state, data, prior, self.scheme, key, n_draws)
            for state, key in zip(states, keys, strict=True)
        ]

    def _configure(self, chain: JBDCChain) -> None:
        chain.switch_to(self.scheme, self.backend)

    def _summarise(self) -> None:
        first, n_threads = self._chains[0], thread_count(self.n_threads)
        data, last = first.data, prune(first.state)
        draws = [draw for chain in self._chains for draw in chain.draws.values()]
        if not any(len(draw.phi) for draw in draws):
            warnings.warn(
                "No row uses any atom, so predictions ignore X. The model takes these data for "
                "noise; check the data and the prior.",
                stacklevel=4,
            )
        self.components_, self.n_atoms_ = last.phi * self.scale_, len(last.phi)
        self.class_usage_ = (data.H.T @ (last.codes != 0)) / data.class_sizes[:, None]
        folds = _folds(data.labels, first.noise.seed)
        self._rule: GaussianRule | CodeRule
        if self.rule == "gaussian":
            views = [_reconstruction(draw) for draw in draws]
            self._rule = fit_gaussian_rule(views, data.Y, data.labels, folds, n_threads)
        else:
            refit = self.rule == "refit"
            self._rule = fit_code_rule(draws, data, refit, self.n_nonzero_coefs, folds, n_threads)
        self.rule_settings_ = self._rule.settings


class NoDictionaryControl(Classifier):
    """The gaussian rule, :eq:`jbdc-gaussian`, on the raw rows: JBDC without its dictionary.

    Report it beside :class:`~bayesdict.JBDCClassifier`, whose ``n_threads``, ``random_state`` and
    ``rule_settings_`` it shares. The gap between the two is what the dictionary earns.
    """

    def __init__(self, n_threads: int | None = None, random_state: Any = None) -> None:
        self.n_threads = n_threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the rule to the rows ``X`` and labels ``y``."""
        n_threads, seed = thread_count(self.n_threads), as_seed(self.random_state)
        with self._undone_on_error(), serial_blas():
            X, labels = self._training_data(X, y)
            self.scale_ = _root_mean_square(X)
            Y = X / self.scale_
            # The tiny variance only keeps the covariance invertible when no class has any spread.
            raw = Reconstruction(Y.__getitem__, noise_variance=1e-12)
            self._rule = fit_gaussian_rule([raw], Y, labels, _folds(labels, seed), n_threads)
        self.rule_settings_ = self._rule.settings
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class for each row."""
        Y = self._new_rows(X) / self.scale_
        with serial_blas():
            return self._rule.probabilities(Y, 1)


def _root_mean_square(X: Floats) -> float:
    # SciPy's norm of a vector does not underflow on tiny values, as NumPy's does.
    return float(norm(X.ravel()) / np.sqrt(len(X))) or 1.0


def _folds(labels: Integers, seed: int) -> list[Flags]:
    return inner_folds(labels, Noise(seed).stream(FOLDS))


def _reconstruction(draw: Draw) -> Reconstruction:
    return Reconstruction(lambda rows: draw.codes[rows] @ draw.phi, 1 / draw.lambda_y)
