"""The control to report beside JBDC."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

from numpy.typing import ArrayLike

from bayesdict.core.arrays import Floats
from bayesdict.core.checks import check_choice
from bayesdict.core.noise import Noise, as_seed
from bayesdict.core.progress import stage
from bayesdict.core.threads import serial_blas, thread_count
from bayesdict.estimators.folds import group_rows, inner_folds
from bayesdict.estimators.gaussian_rule import fit_gaussian_rule, raw_rows
from bayesdict.estimators.inputs import check_labelled, check_new_rows, fitting
from bayesdict.estimators.jbdc import schema
from bayesdict.estimators.jbdc.plan import FOLDS, choose_scaler
from bayesdict.estimators.mixins import EstimatorWithGaps, MostProbableMixin, Seed
from bayesdict.estimators.plan import Plan
from bayesdict.estimators.scaling import SCALINGS, choose_scaling


@dataclass(eq=False, repr=False)
class NoDictionaryControl(MostProbableMixin, EstimatorWithGaps):
    """The gaussian rule, :eq:`jbdc-gaussian`, on the raw rows: JBDC without its dictionary.

    Report it beside :class:`~bayesdict.JBDCClassifier`, whose ``plan_`` and ``rule_settings_`` it
    shares. The gap between the two is what the dictionary earns. A low-rank fit fills any gaps in
    the training rows.

    Parameters
    ----------
    n_threads, random_state, scaling
        As in :class:`~bayesdict.JBDCClassifier`.
    """

    _schema = schema.CONTROL

    n_threads: int | None = None
    random_state: Seed = None
    _: KW_ONLY
    scaling: str = "auto"

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the rule to the rows ``X`` and labels ``y``.

        Rows of one subject or site should share a name in ``groups``: see :ref:`groups`.
        """
        check_choice("scaling", self.scaling, SCALINGS)
        n_threads = thread_count(self.n_threads)
        seed = as_seed(self.random_state)
        with fitting(self), stage("fitting the rule"):
            X, labels = check_labelled(self, X, y)
            groups = group_rows(X, groups, labels)
            scaling = choose_scaling(self.scaling, X, labels, groups)
            scaler = choose_scaler(X, scaling.value, labelled=True)
            plan = Plan.of(scaling=scaling, scaler=scaler)
            Y = plan.scaler.apply(X)
            folds = inner_folds(labels, groups, Noise(seed).stream(FOLDS))
            self.plan_ = plan
            self._fitted = fit_gaussian_rule([raw_rows(Y)], Y, labels, folds, n_threads)
            self.scale_ = plan.scaler.scale
            self.rule_settings_ = self._fitted.settings
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class for each row."""
        X = check_new_rows(self, X)
        with serial_blas():
            Y = self.plan_.scaler.apply(X)
            return self._fitted.probabilities(Y, thread_count(self.n_threads))
