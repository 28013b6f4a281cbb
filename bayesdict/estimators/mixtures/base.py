"""What every mixture of classifiers can do once fitted: predict, and describe its clusters."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from bayesdict.baselines.dpmnl_chain import DPMNLChain
from bayesdict.core.arrays import Floats, Integers
from bayesdict.core.chain import kept_sweeps
from bayesdict.core.threads import serial_blas, thread_count, thread_map
from bayesdict.estimators.draws import stack_draws
from bayesdict.estimators.inputs import check_new_rows
from bayesdict.estimators.mixins import Estimator, MostProbableMixin
from bayesdict.estimators.mixtures.plan import varying_columns, views
from bayesdict.estimators.mixtures.single import SingleCluster
from bayesdict.estimators.plan import Plan
from bayesdict.estimators.scaler import Scaler
from bayesdict.isvm.chain import ISVMChain
from bayesdict.isvm.diagonal import Diagonal
from bayesdict.isvm.families import Family, Gaussian
from bayesdict.isvm.laws import halves
from bayesdict.isvm.model import Data, Partition
from bayesdict.isvm.partitions import expected_binder_losses
from bayesdict.isvm.predict import Mixture, label_probabilities, summed_probabilities
from bayesdict.variational.predict import AveragedMixture

BATCH_ROWS = 4096
N_DRAWS = 100  # The most draws that a chain keeps, by default.
# M2DPM's newborn has its row for a centre, and a 0 there would put other rows infinitely far away.
SMOOTHING = 0.01


class Fitted(NamedTuple):
    """What a fitted mixture knows, in the scaled units."""

    mixtures: Sequence[Mixture | AveragedMixture]  #: Predictions average these.
    shown: Mixture | AveragedMixture  #: The cluster attributes describe this one.
    hinge: tuple[float, float] | None  #: c and ℓ, or None for the logit.
    hard_gate: bool = False
    smoothing_target: Floats | None = None  #: The gate's rows are drawn towards this, if any.
    single: Floats | None = None  #: The single cluster's weights, if it has a part in predicting.
    log_shares: Floats | None = None  #: Of the classes in training, if the calibration uses them.

    def probabilities(self, plan: Plan, X: Floats, U: Floats) -> Floats:
        """The calibrated class probabilities: :eq:`isvm-calibration`."""
        logits: Floats | float = 0.0
        if plan.sharpness:
            logits += plan.sharpness * self.scores(plan.family, X, U)
        if self.single is not None:
            logits += plan.single_sharpness * (U @ self.single.T)
        if self.log_shares is not None:
            logits += plan.share_weight * self.log_shares
        return softmax(logits, axis=1)

    def scores(self, family: Family, X: Floats, U: Floats) -> Floats:
        """The logarithm of the mixtures' mean class probabilities."""
        link = partial(softmax, axis=1)
        if self.hinge:
            c, margin = self.hinge
            link = partial(label_probabilities, c=c, margin=margin)
        if isinstance(self.shown, Mixture):
            mixtures = cast("Sequence[Mixture]", self.mixtures)
            total = summed_probabilities(mixtures, family, X, U, link, self.hard_gate)
        else:
            averaged = cast("Sequence[AveragedMixture]", self.mixtures)
            total = np.sum([m.probabilities(m.gate(family, X), U, link) for m in averaged], axis=0)
        return np.log(np.maximum(total, 1e-300) / len(self.mixtures))


def summarise_chains(
    chains: Sequence[ISVMChain | DPMNLChain], hinge: tuple[float, float] | None
) -> Fitted:
    """Average the kept draws of all chains."""
    draws = [draw for chain in chains for draw in chain.draws.values()]
    return Fitted(draws, draws[-1], hinge)


def draws_with_z(fitted: Fitted) -> list[Mixture]:
    """A sampler's draws, but for any that come from a file of format 1 or 2."""
    return [draw for draw in cast("Sequence[Mixture]", fitted.mixtures) if draw.z is not None]


def log_shares(labels: Integers) -> Floats:
    """The logarithm of each class's share of the rows."""
    return np.log(np.bincount(labels) / len(labels))


def smoothed(X: Floats, target: Floats | None) -> Floats:
    """The rows, moved a little towards the target if there is one."""
    if target is None:
        return X
    return (1 - SMOOTHING) * X + SMOOTHING * target


def _in_all_columns(values: Floats, scaler: Scaler) -> Floats:
    """A diagonal gate's values for each cluster, with 0 in the constant columns that it skips."""
    result = np.zeros((len(values), len(scaler.constant)))
    result[:, varying_columns(scaler)] = values
    return result


class MixtureClassifier(MostProbableMixin, Estimator):
    """Base of the mixtures of classifiers. It calls nothing of its subclasses."""

    plan_: Plan
    _fitted: Fitted

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class for each row: :eq:`isvm-prediction`, calibrated."""
        gated, U = self._views(check_new_rows(self, X))

        def predict(first: int) -> Floats:
            rows = slice(first, first + BATCH_ROWS)
            return self._fitted.probabilities(self.plan_, gated[rows], U[rows])

        n_threads = thread_count(getattr(self, "n_threads", 1))
        with serial_blas():
            return np.vstack(thread_map(predict, range(0, len(U), BATCH_ROWS), n_threads))

    def predict_cluster(self, X: ArrayLike) -> Integers:
        """The cluster with the most weight in the gate of each row, numbered as in ``labels_``."""
        gated, _ = self._views(check_new_rows(self, X))
        gate = self._fitted.shown.gate(self.plan_.family, gated, self._fitted.hard_gate)
        return gate.argmax(axis=1)

    @property
    def _column_names(self) -> np.ndarray | None:
        return getattr(self, "feature_names_in_", None)

    def _views(self, X: Floats) -> tuple[Floats, Floats]:
        gated, U = views(X, self.plan_.scaler, self.plan_.family)
        self.plan_.family.check_support(gated, self._column_names)
        return smoothed(gated, self._fitted.smoothing_target), U

    def _keep(self, fitted: Fitted, shown: Partition, data: Data) -> None:
        """Keep the record, and set the cluster attributes from this state, in the units of X."""
        if self.plan_.predictor != "mixture":
            every_row = np.ones(len(data.U), dtype=bool)
            weights = SingleCluster(data, fitted.hinge).fit([self.plan_.single_nu], [every_row])
            fitted = fitted._replace(single=weights[0])
        self._fitted = fitted._replace(log_shares=log_shares(data.labels))
        self.labels_ = shown.z.copy()
        for name, value in self._in_units_of_x(shown).items():
            setattr(self, f"{name}_", value)

    def _in_units_of_x(self, clusters: Partition | Mixture) -> dict[str, Any]:
        """The clusters' parameters in the units of X."""
        scaler = self.plan_.scaler
        centres = clusters.mu.copy()
        if isinstance(self.plan_.family, Diagonal):
            centres = _in_all_columns(halves(clusters.mu)[0], scaler)
        if self.plan_.family.is_real:
            centres = scaler.centre + scaler.spread * centres * ~scaler.constant
        coef = clusters.eta[..., :-1] / scaler.spread * ~scaler.constant
        # The last weight multiplies the constant column of U, which holds √d.
        intercept = np.sqrt(len(scaler.centre)) * clusters.eta[..., -1] - coef @ scaler.centre
        return {
            "n_clusters": len(centres),
            "cluster_sizes": clusters.sizes,
            "cluster_centers": centres,
            "cluster_coef": coef,
            "cluster_intercept": intercept,
        }


class SampledMixtureClassifier(MixtureClassifier):
    """Base of the mixtures that are fitted by a Markov chain."""

    @property
    def draws_(self) -> dict[str, np.ndarray]:
        """The kept draws in the units of ``X``, by chain and draw: see :ref:`kept-draws`."""
        check_is_fitted(self)
        mixtures = cast("Sequence[Mixture]", self._fitted.mixtures)
        draws = [self._in_units_of_x(mixture) for mixture in mixtures]
        scaler = self.plan_.scaler
        if isinstance(self.plan_.family, Gaussian):
            for draw, mixture in zip(draws, mixtures, strict=True):
                draw["noise_std"] = scaler.spread * ~scaler.constant / np.sqrt(mixture.sharpness)
        if isinstance(self.plan_.family, Diagonal):
            for draw, mixture in zip(draws, mixtures, strict=True):
                variances = _in_all_columns(halves(mixture.mu)[1], scaler)
                draw["cluster_stds"] = scaler.spread * ~scaler.constant * np.sqrt(variances)
        if len(draws_with_z(self._fitted)) == len(draws):
            for draw, mixture in zip(draws, mixtures, strict=True):
                draw["labels"] = np.asarray(mixture.z, dtype=np.int32)
        return stack_draws(self, draws)

    @property
    def n_clusters_posterior_(self) -> dict[int, float]:
        """The share of the sweeps in the chains' second halves that had each number of clusters."""
        check_is_fitted(self)
        traced = self.trace_["n_clusters"]
        n_sweeps = traced.shape[1] - 1
        second_halves = traced[:, kept_sweeps(n_sweeps, n_sweeps)]
        numbers, counts = np.unique(second_halves, return_counts=True)
        return {int(k): float(n / counts.sum()) for k, n in zip(numbers, counts, strict=True)}

    def _keep_draws(
        self, chains: Sequence[ISVMChain | DPMNLChain], hinge: tuple[float, float] | None
    ) -> None:
        """Predict by all the kept draws, and show the one of least :eq:`isvm-binder`."""
        fitted = summarise_chains(chains, hinge)
        draws = draws_with_z(fitted) or [Mixture.drawn(chains[0].state)]
        partitions = np.array([draw.z for draw in draws])
        best = expected_binder_losses(partitions).argmin()
        shown = draws[best]
        state = Partition(partitions[best].astype(np.intp), shown.mu, shown.eta)
        self._keep(fitted._replace(shown=shown), state, chains[0].data)
