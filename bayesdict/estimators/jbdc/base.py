"""What the classifier and the unlabelled dictionary can both do once fitted: code and impute."""

import math
import warnings

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bayesdict.core.arrays import Floats
from bayesdict.core.build import check_backend
from bayesdict.core.checks import as_finite_matrix, check_choice, check_count
from bayesdict.core.digest import digest
from bayesdict.core.omp import orthogonal_matching_pursuit
from bayesdict.core.threads import serial_blas, thread_count
from bayesdict.estimators.draws import stack_draws
from bayesdict.estimators.inputs import check_new_rows, name_columns, parameters_of
from bayesdict.estimators.jbdc.code_rules import LONGEST_DEFAULT_CODE
from bayesdict.estimators.jbdc.impute import draws_for_new_rows, gaussian_fill, predictive_moments
from bayesdict.estimators.jbdc.intervals import calibrate
from bayesdict.estimators.jbdc.summary import Fitted
from bayesdict.estimators.mixins import EstimatorWithGaps
from bayesdict.estimators.plan import Plan
from bayesdict.estimators.sampling import Run
from bayesdict.jbdc.chain import Draw, JBDCChain
from bayesdict.jbdc.defaults import expects_dense_codes
from bayesdict.jbdc.model import SCHEMES

# The parameters that may not change while a chain goes on.
FIXED = ("n_atoms", "prior", "dict_init", "scaling", "n_chains", "n_draws")
BATCH_ROWS = 16_384


class DictionaryEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, EstimatorWithGaps):
    """Base of the estimators that run JBDC's sweep. It calls nothing of its subclasses."""

    plan_: Plan
    _fitted: Fitted

    @property
    def draws_(self) -> dict[str, np.ndarray]:
        """The kept draws in the units of ``X``, by chain and draw: see :ref:`kept-draws`."""
        check_is_fitted(self)
        return stack_draws(self, [self._in_units_of_x(draw) for draw in self._fitted.draws])

    def transform(self, X: ArrayLike) -> Floats:
        """The sparse code of each row over ``components_``, by :eq:`omp`. Rows may have gaps."""
        X = check_new_rows(self, X)
        Y = self._scaled(X)
        plan = self.plan_
        fitted = self._fitted
        # Among K inner products with pure noise, the largest is about σ √(2 ln K).
        noise_level = fitted.noise_std * math.sqrt(2 * math.log(len(fitted.atoms) + 1))
        with serial_blas():
            if np.isnan(Y.min()) and expects_dense_codes(plan.prior, plan.n_atoms):
                # So many atoms would fit the observed cells in any number of wild ways.
                Y = gaussian_fill(Y, fitted.draws[-1])
        codes = orthogonal_matching_pursuit(
            Y,
            fitted.atoms,
            self.n_nonzero_coefs or LONGEST_DEFAULT_CODE,
            self.n_threads,
            threshold=0 if self.n_nonzero_coefs else noise_level,
            backend=self.backend,
        )
        return codes.toarray() * plan.scaler.lengths(X)

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The rows that the codes ``X`` stand for: ``mean_ + X @ components_``.

        Where rows are scaled, ``mean_`` is that of unit rows, and grows with the row.
        """
        check_is_fitted(self)
        rest = as_finite_matrix("The codes", X, self.n_atoms_) @ self.components_
        return self.mean_ * self.plan_.scaler.lengths_behind(rest) + rest

    def impute(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """``X`` with each NaN replaced by its posterior mean: :eq:`jbdc-impute`.

        With ``return_std`` it also returns each cell's standard deviation, which is 0 where the
        cell was observed. It is scaled so that ±1.645 of them hold 90% of hidden cells, by
        :eq:`jbdc-std-factor`; the first such call measures that, by refitting on up to five folds.

        The training matrix is filled from the chains' own draws. For any other rows, codes are
        sampled under the kept dictionaries; the result is repeatable, and its Monte Carlo error
        depends on the rows' order.
        """
        X = check_new_rows(self, X)
        filled, std = self._posterior(X, self._fitted)
        if not return_std:
            return filled
        fitted = self._calibrated()
        assert fitted.std_factors is not None
        for_training_rows, for_new_rows = fitted.std_factors
        scaler = self.plan_.scaler
        misfit = (std > 0) * fitted.misfit_std * scaler.lengths(X) * scaler.spread
        std = np.hypot(std, misfit)
        if digest(X) == fitted.rows_digest:
            return filled, for_training_rows * std
        return filled, for_new_rows * std

    def _calibrated(self) -> Fitted:
        """The record, with its τ and κ measured. Few users need them, so ``fit`` leaves that."""
        if self._fitted.std_factors is None:
            self._fitted = calibrate(
                self._posterior, self._fitted, self.plan_, self._chains[0], parameters_of(self)
            )
        return self._fitted

    def _posterior(self, X: Floats, fitted: Fitted) -> tuple[Floats, Floats]:
        """The filled rows and their posterior standard deviations, in the units of ``X``."""
        gaps = np.isnan(X)
        scaler = self.plan_.scaler
        with serial_blas():
            if gaps.any() and digest(X) == fitted.rows_digest:
                mean, variance = predictive_moments(fitted.draws)
            else:
                mean, variance = self._moments_of_new_rows(X, fitted)
        # With nothing to go by, the column's mean is the answer, and has no Monte Carlo error.
        mean[gaps.all(axis=1)] = fitted.mean_row
        mean[:, fitted.flat_columns] = fitted.mean_row[fitted.flat_columns]
        variance[:, np.setdiff1d(fitted.flat_columns, fitted.empty_columns)] = 0

        lengths = np.where(scaler.constant, 1, scaler.lengths(X))
        filled = np.where(gaps, lengths * (scaler.centre + scaler.spread * mean), X)
        return filled, gaps * lengths * scaler.spread * np.sqrt(variance)

    def _moments_of_new_rows(self, X: Floats, fitted: Fitted) -> tuple[Floats, Floats]:
        """The scaled cells' posterior means and variances. A complete row is skipped, and has 0."""
        mean = np.zeros(X.shape)
        variance = np.zeros(X.shape)
        incomplete = np.flatnonzero(np.isnan(X).any(axis=1))
        n_threads = thread_count(self.n_threads)
        for first in range(0, len(incomplete), BATCH_ROWS):
            rows = incomplete[first : first + BATCH_ROWS]
            Y = self._scaled(X[rows])
            seed = fitted.seed + first
            draws = draws_for_new_rows(Y, fitted.draws, seed, n_threads, self.backend)
            mean[rows], variance[rows] = predictive_moments(draws)
        return mean, variance

    @property
    def _n_features_out(self) -> int:
        return self.n_atoms_

    def _in_units_of_x(self, draw: Draw) -> dict[str, object]:
        spread = self.plan_.scaler.spread * ~self.plan_.scaler.constant
        entry = {
            "n_atoms": len(draw.phi),
            "components": draw.phi * spread,
            "codes": draw.codes,
            "noise_std": spread / math.sqrt(draw.lambda_y),
        }
        if self.plan_.label_channel:
            entry["classifier_atoms"] = draw.psi
        return entry

    def _scaled(self, X: Floats) -> Floats:
        """New rows as the sampler would see them, less the columns that it never saw."""
        Y = self.plan_.scaler.apply(X)
        Y[:, self._fitted.empty_columns] = np.nan
        return Y

    def _check_parameters(self, scalings: tuple[str, ...]) -> None:
        check_backend(self.backend)
        check_choice("scheme", self.scheme, SCHEMES)
        check_choice("scaling", self.scaling, scalings)
        if self.n_nonzero_coefs is not None:
            check_count("n_nonzero_coefs", self.n_nonzero_coefs, 1)

    def _run(self, run: Run, plan: Plan, chains: list[JBDCChain]) -> None:
        empty = np.flatnonzero(np.isnan(run.X).all(axis=0))
        if len(empty) and not run.is_warm:
            warnings.warn(
                f"X has no value in {name_columns(self, empty)}. Such a column is imputed as 0, "
                "and ignored in new rows.",
                stacklevel=3,
            )
        self.prior_ = plan.prior
        self.scale_ = plan.scaler.scale
        self.mean_ = plan.scaler.centre.copy()
        for chain in chains:
            chain.switch_to(self.scheme, self.backend)
        run.advance(plan, chains)

    def _keep(self, fitted: Fitted) -> None:
        self._fitted = fitted
        self.n_atoms_ = len(fitted.atoms)
        self.components_ = fitted.atoms * self.plan_.scaler.spread
