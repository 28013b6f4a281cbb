"""JBDC as a scikit-learn classifier."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bayesdict.core.arrays import Floats
from bayesdict.core.checks import check_choice
from bayesdict.core.threads import serial_blas, thread_count
from bayesdict.estimators.gaussian_rule import GaussianRule
from bayesdict.estimators.inputs import check_new_rows, parameters_of
from bayesdict.estimators.jbdc import schema
from bayesdict.estimators.jbdc.base import FIXED, DictionaryEstimator
from bayesdict.estimators.jbdc.code_rules import CodeRule
from bayesdict.estimators.jbdc.plan import choose_label_channel, plan_jbdc, start_chains
from bayesdict.estimators.jbdc.summary import fit_rule, summarise
from bayesdict.estimators.mixins import MostProbableMixin, Seed
from bayesdict.estimators.plan import Parameters
from bayesdict.estimators.sampling import COLD_START, OTHER_CHECKPOINT, Run, sampling
from bayesdict.estimators.scaling import SCALINGS
from bayesdict.jbdc.chain import JBDCChain, prune
from bayesdict.jbdc.model import Prior

RULES = ("gaussian", "linear", "refit")


@dataclass(eq=False, repr=False)
class JBDCClassifier(MostProbableMixin, DictionaryEstimator):
    """A Beta-Bernoulli dictionary and a classifier, learned together by Gibbs sampling.

    The model is :eq:`jbdc-model`. NaN means missing, in ``fit`` and in ``predict``; in ``fit`` it
    changes the defaults as :ref:`gap-defaults` lists. ``plan_`` says what was chosen, and why.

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
        Show the plan, and the progress of each stage, on stderr.
    prior : Prior or dict, optional
        A whole :class:`~bayesdict.jbdc.Prior`, or some of its numbers, such as ``{"a": 2}``, to
        change in the default. It applies to the scaled rows. With fewer atoms than rows,
        ``{"max_lambda_h": 10}`` keeps the codes free to move, and brings :doc:`/jbdc/warm-up`:
        see :ref:`collapse`.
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
        spectra do. ``"auto"`` :ref:`chooses <scaling>` among the three on the training rows. In
        every case ``X`` is then divided by one constant, ``scale_``.
    checkpoint : path, optional
        A file that the run is saved to as it goes. If it is there already, ``fit`` goes on from it,
        and ends where an unbroken run would have: see :doc:`/saving`.
    checkpoint_every : float
        The seconds between checkpoints.
    label_channel : bool, optional
        Whether the model has h, Ψ and t. By default it has, unless ``X`` has gaps and the rule can
        do without. ``True`` keeps the joint model, with its K, prior, start and one chain.

    Attributes
    ----------
    plan_ : Plan
        ``scaling``, ``scaler``, ``label_channel``, ``n_atoms``, ``prior``, ``start``, ``warm_up``,
        ``n_chains`` and ``n_draws``, each with its reason: see
        :class:`~bayesdict.estimators.plan.Plan`.
    components_ : array of shape (atoms in use, n_features)
        The atoms in use in the first chain's last draw, in the units of ``X``.
    n_atoms_ : int
        How many those are.
    mean_ : array of shape (n_features,)
        What was taken from each column. It is the mean with gaps, with ``scaling="columns"``, or if
        the rows differ by under 3% of their length; otherwise it is 0, but in a constant column.
    class_usage_ : array of shape (n_classes, atoms in use)
        The share of each class's rows that use each of those atoms.
    trace_ : dict of arrays, indexed by chain and then by sweep from 0
        ``log_joint`` as in :eq:`jbdc-traced-joint`, ``lambda_y``, ``lambda_h``, ``atoms_in_use``,
        ``atoms_per_row``, and with a third index for the class, ``lambda_s`` and ``lambda_t``.
    draws_ : dict of arrays, indexed by chain and then by kept draw
        The atoms, codes and noise of each draw, in the units of ``X``: see :ref:`kept-draws`.
    rule_settings_ : dict
        What inner cross-validation chose for the rule. It has the key ``raw_rows`` if the gaussian
        rule :ref:`set the dictionary aside <faint-signals>`.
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

    _schema = schema.CLASSIFIER

    n_atoms: int | None = None
    n_sweeps: int = 100
    rule: str = "gaussian"
    scheme: str = "printed"
    backend: str = "cython"
    n_chains: int | None = None
    n_jobs: int | None = None
    n_threads: int | None = None
    warm_start: bool = False
    random_state: Seed = None
    verbose: bool = False
    _: KW_ONLY
    prior: Prior | Mapping[str, float] | None = None
    dict_init: ArrayLike | None = None
    n_nonzero_coefs: int | None = None
    n_draws: int | None = None
    scaling: str = "auto"
    checkpoint: str | PathLike | None = None
    checkpoint_every: float = 60.0
    label_channel: bool | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Run the chains on the rows ``X`` and labels ``y``, then fit the rule to their draws.

        Rows of one subject or site should share a name in ``groups``: see :ref:`groups`.
        """
        check_choice("rule", self.rule, RULES)
        self._check_parameters(SCALINGS)
        fixed = (*FIXED, "label_channel")
        with sampling(self, X, y, fixed, steering=("scheme",), groups=groups) as run:
            parameters = parameters_of(self)
            self._check_label_channel(run)
            plan = run.plan or plan_jbdc(run.X, run.labels, parameters, run.seed, run.groups)
            chains = run.chains or start_chains(plan, run.X, run.labels, parameters, run.seed)
            self._run(run, plan, chains)
            self._summarise(chains, run, parameters)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class for each row, averaged over the kept draws."""
        Y = self._scaled(check_new_rows(self, X))
        n_threads = thread_count(self.n_threads)
        rule = self._fitted.rule
        with serial_blas():
            if isinstance(rule, GaussianRule):
                return rule.probabilities(Y, n_threads)
            assert isinstance(rule, CodeRule)
            return rule.probabilities(Y, n_threads, self.backend)

    def _summarise(self, chains: list[JBDCChain], run: Run, parameters: Parameters) -> None:
        fitted = summarise(chains, run.X, run.groups)
        rule = fit_rule(chains, fitted.draws, run.groups, parameters)
        self._keep(fitted._replace(rule=rule))
        self.rule_settings_ = rule.settings
        data = chains[0].data
        is_used = prune(chains[0].state).codes != 0
        self.class_usage_ = (data.one_hot.T @ is_used) / data.class_sizes[:, None]

    def _check_label_channel(self, run: Run) -> None:
        if self.label_channel is not None and not isinstance(self.label_channel, bool | np.bool_):
            raise ValueError(
                f"label_channel must be True, False or None; got {self.label_channel!r}."
            )
        has_gaps = np.isnan(run.X.min())
        wanted = choose_label_channel(parameters_of(self), labelled=True, has_gaps=has_gaps).value
        if self.rule == "linear" and not wanted:
            raise ValueError('rule="linear" needs the label channel, but label_channel is False.')
        if run.plan is None or run.plan.label_channel == wanted:
            return
        if not run.is_warm:
            raise ValueError(
                f"The checkpoint {run.checkpoint} is of a run with other rule. {OTHER_CHECKPOINT}"
            )
        if wanted:
            raise ValueError(
                'rule="linear" needs the label channel, and these chains began without it because '
                f"X has gaps. {COLD_START}"
            )
