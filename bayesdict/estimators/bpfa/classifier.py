"""A dictionary for each class, as a scikit-learn classifier."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from os import PathLike
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from bayesdict.core.arrays import Floats
from bayesdict.core.build import check_backend
from bayesdict.core.checks import check_choice, check_count
from bayesdict.core.progress import stage
from bayesdict.core.threads import serial_blas, thread_count
from bayesdict.estimators.bpfa import schema
from bayesdict.estimators.bpfa.embedding import Training
from bayesdict.estimators.bpfa.plan import plan_bpfa, start_chains
from bayesdict.estimators.bpfa.summary import in_units_of_x, summarise
from bayesdict.estimators.draws import stack_draws
from bayesdict.estimators.inputs import check_new_rows, parameters_of
from bayesdict.estimators.mixins import EstimatorWithGaps, MostProbableMixin, Seed
from bayesdict.estimators.sampling import sampling
from bayesdict.estimators.scaling import SCALINGS

RULES = ("auto", "dictionaries", "blended")
# The parameters that may not change while a chain goes on.
FIXED = ("n_atoms_per_class", "scaling", "whitening", "noise_cap", "n_chains", "n_draws")


@dataclass(eq=False, repr=False)
class BetaProcessClassifier(MostProbableMixin, EstimatorWithGaps):
    """A Beta-Bernoulli dictionary for each class, and Bayes' rule over them.

    The model is :eq:`bpfa-model`. It takes tables and pictures as they are, and NaN means missing,
    in ``fit`` and in ``predict``. ``plan_`` says what was chosen from the training rows, and why.

    Parameters
    ----------
    n_atoms_per_class : int, optional
        K, at least 2; by default 100. A class gets no more atoms than it has rows.
    n_sweeps : int
        Gibbs sweeps in each call of ``fit``. With 0 the model predicts from its start.
    n_chains : int, optional
        Independent chains, whose scores are averaged. The default is 8.
    random_state : int or generator, optional
        The seed. A warm start keeps the seed that its chains began with.
    rule : {"auto", "dictionaries", "blended"}
        ``"dictionaries"`` is Bayes' rule over the dictionaries alone. ``"blended"`` adds the score
        of one Gaussian for each class, with a weight chosen on held-out rows: :eq:`bpfa-rule`.
        ``"auto"`` blends, unless ``n_atoms_per_class`` is given: the Gaussians would outweigh a
        small dictionary, and hide what its size does.
    scaling : {"auto", "none", "columns", "rows"}
        Standardise the columns, or bring each row to unit length. ``"auto"`` :ref:`chooses
        <scaling>` among the three on the training rows.
    whitening : float, optional
        How strongly to shrink the directions in which the classes are wide, from 0 to 10⁶: the w
        of :eq:`bpfa-embedding`. By default 0, 1 or 30, whichever does best on held-out rows.
    noise_cap : float, optional
        The most that λ_y may be, from 0.001 to 10⁶, as a multiple of the embedded rows' width. By
        default 10, 30 or 100, chosen likewise.
    n_draws : int, optional
        The most draws that each chain keeps for prediction, from its second half. The default is 2.
    backend : {"cython", "reference"}
        The compiled code or its slow, plain twin. One seed gives one chain on both.
    n_jobs : int, optional
        Chains that joblib runs at once. It does not change the result.
    n_threads : int, optional
        Threads for each chain; by default the cores are shared out. It does not change the result.
    warm_start : bool
        If true, a further ``fit`` on the same data adds ``n_sweeps`` to the same chains. That
        also resumes a fit that Ctrl-C stopped.
    verbose : bool
        Show the plan, and the progress of each stage, on stderr.
    checkpoint : path, optional
        A file that the run is saved to as it goes. If it is there already, ``fit`` goes on from it,
        and ends where an unbroken run would have: see :doc:`/saving`.
    checkpoint_every : float
        The seconds between checkpoints.

    Attributes
    ----------
    plan_ : Plan
        ``scaling``, ``scaler``, ``n_atoms_per_class``, ``whitening``, ``noise_cap``, ``prior``,
        ``n_chains`` and ``n_draws``, each with its reason: see
        :class:`~bayesdict.estimators.plan.Plan`.
    rule_settings_ : dict
        The ``temperature`` and ``gaussian_weight`` of :eq:`bpfa-rule`, and the Gaussians' ``g`` and
        ``epsilon`` if they have any weight.
    draws_ : dict of arrays, indexed by chain and then by kept draw
        ``components`` (class, atom, feature), ``constants`` and ``pi`` (class, atom), ``lambda_s``
        (class) and ``noise_std`` (feature): see :ref:`kept-draws`. A row is ``mean_`` plus a
        weighted sum of ``components``, whose ``constants`` add up to about 1.
    trace_ : dict of arrays, indexed by chain and then by sweep from 0
        ``log_joint`` with π integrated out, ``lambda_y``, ``atoms_in_use``, ``atoms_per_row``, and
        with a third index for the class, ``lambda_s``.
    n_atoms_ : int
        The atoms of all classes that are in use at the end of the first chain.
    mean_ : array of shape (n_features,)
        What was taken from each column. Where rows are scaled, it is the mean of unit rows.
    classes_ : array of shape (n_classes,)
        The labels, in the order of the columns of ``predict_proba``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from bayesdict import BetaProcessClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = BetaProcessClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    _schema = schema.CLASSIFIER

    n_atoms_per_class: int | None = None
    n_sweeps: int = 16
    n_chains: int | None = None
    random_state: Seed = None
    _: KW_ONLY
    rule: str = "auto"
    scaling: str = "auto"
    whitening: float | None = None
    noise_cap: float | None = None
    n_draws: int | None = None
    backend: str = "cython"
    n_jobs: int | None = None
    n_threads: int | None = None
    warm_start: bool = False
    verbose: bool = False
    checkpoint: str | PathLike | None = None
    checkpoint_every: float = 60.0

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Run the chains on the rows ``X`` and labels ``y``, then calibrate their scores.

        Rows of one subject or site should share a name in ``groups``: see :ref:`groups`.
        """
        self._check_parameters()
        with sampling(self, X, y, FIXED, groups=groups) as run:
            plan = run.plan or plan_bpfa(
                run.X, run.labels, run.groups, parameters_of(self), run.seed
            )
            with stage("taking moments"):
                training = Training.of(plan.scaler.apply(run.X), run.labels)
            chains = run.chains or start_chains(plan, training, run.seed)
            for chain in chains:
                chain.backend = self.backend
            run.advance(plan, chains)
            self._fitted = summarise(
                plan, chains, training, run.groups, self._blends(), run.n_threads
            )
            self.n_atoms_ = int(chains[0].trace["atoms_in_use"][-1])
            self.mean_ = plan.scaler.centre.copy()
            self.rule_settings_ = self._fitted.settings
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class for each row: :eq:`bpfa-rule`."""
        X = check_new_rows(self, X)
        with serial_blas():
            Y = self.plan_.scaler.apply(X)
            return self._fitted.probabilities(Y, self.backend, thread_count(self.n_threads))

    @property
    def draws_(self) -> dict[str, np.ndarray]:
        """The kept draws, in the units of ``X``: see :ref:`kept-draws`."""
        check_is_fitted(self)
        rule = self._fitted
        scaler = self.plan_.scaler
        return stack_draws(self, [in_units_of_x(d, rule.embedding, scaler) for d in rule.draws])

    def _blends(self) -> bool:
        if self.rule == "auto":
            return self.n_atoms_per_class is None
        return self.rule == "blended"

    def _check_parameters(self) -> None:
        check_backend(self.backend)
        check_choice("rule", self.rule, RULES)
        check_choice("scaling", self.scaling, SCALINGS)
        if self.n_atoms_per_class is not None:
            check_count("n_atoms_per_class", self.n_atoms_per_class, 2)
        # Beyond these ranges, rounding would swamp the class scores.
        for name, least in ("whitening", 0), ("noise_cap", 0.001):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and least <= float(value) <= 1e6):
                raise ValueError(f"{name} must be a number from {least} to 1e6; got {value!r}.")
