"""What the classifier and the unlabelled dictionary share: chains, codes and imputation."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bayesdict.core.arrays import Floats
from bayesdict.core.checks import as_finite_matrix, check_choice, check_count, describe_column
from bayesdict.core.digest import digest
from bayesdict.core.noise import Noise
from bayesdict.core.omp import orthogonal_matching_pursuit
from bayesdict.core.sampled import Sampled
from bayesdict.core.threads import serial_blas, thread_count
from bayesdict.jbdc.chain import NEW_ROWS, Draw, JBDCChain, prune, start_state
from bayesdict.jbdc.code_rules import LONGEST_DEFAULT_CODE
from bayesdict.jbdc.impute import draws_for_new_rows, gaussian_fill, predictive_moments
from bayesdict.jbdc.model import SCHEMES, Data, Prior, check_n_atoms
from bayesdict.jbdc.scaling import fit_scaler, resolve_scaling
from bayesdict.jbdc.start import (
    check_state_fits,
    default_n_atoms,
    default_n_draws,
    expects_dense_codes,
    resolve_prior,
)

CHAINS_WITH_GAPS = 8
BATCH_ROWS = 16_384


class DictionaryEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Sampled[JBDCChain]):
    """Base of the estimators that run JBDC's sweep."""

    _TAKES_GAPS = True
    _FIXED_BY_THE_CHAIN = ("n_atoms", "prior", "dict_init", "scaling", "n_chains", "n_draws")
    _STEERING = ("scheme",)

    def transform(self, X: Any) -> Floats:
        """The sparse code of each row over ``components_``, by :eq:`omp`. Rows may have gaps."""
        X, length = self._new_rows(X), self.n_nonzero_coefs or LONGEST_DEFAULT_CODE
        Y = self._scaled(X)
        if np.isnan(Y.min()) and expects_dense_codes(self.prior_, self._most_atoms):
            # So many atoms would fit the observed cells in any number of wild ways.
            Y = gaussian_fill(Y, self._draws[-1])
        codes = orthogonal_matching_pursuit(
            Y, self._atoms, length, self.n_threads, threshold=self._threshold()
        )
        return codes.toarray() * self._scaler.lengths(X)

    def inverse_transform(self, X: Any) -> Floats:
        """The rows that the codes ``X`` stand for: ``mean_ + X @ components_``."""
        check_is_fitted(self)
        return self.mean_ + as_finite_matrix("The codes", X, self.n_atoms_) @ self.components_

    def impute(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """``X`` with each NaN replaced by its posterior mean: :eq:`jbdc-impute`.

        With ``return_std`` it also returns each cell's posterior standard deviation, which includes
        the noise and is 0 where the cell was observed. The training matrix is filled from the
        chains' own draws. For any other rows, codes are sampled under the kept dictionaries; the
        result is repeatable, and its Monte Carlo error depends on the rows' order.
        """
        X = self._new_rows(X)
        gaps, scaler = np.isnan(X), self._scaler
        mean, variance = np.zeros((2, *X.shape))
        with serial_blas():
            if gaps.any() and digest(X) == self._rows_digest:
                mean, variance = predictive_moments(self._draws)
            else:
                wanting, n_threads = np.flatnonzero(gaps.any(axis=1)), thread_count(self.n_threads)
                for first in range(0, len(wanting), BATCH_ROWS):
                    rows, seed = wanting[first : first + BATCH_ROWS], self._seed + first
                    draws = draws_for_new_rows(self._scaled(X[rows]), self._draws, seed, n_threads)
                    mean[rows], variance[rows] = predictive_moments(draws)
        # With nothing to go by, the column's mean is the answer, and has no Monte Carlo error.
        mean[gaps.all(axis=1)] = self._mean_row
        mean[:, self._flat_columns] = self._mean_row[self._flat_columns]
        variance[:, np.setdiff1d(self._flat_columns, self._empty_columns)] = 0
        lengths = scaler.lengths(X)
        filled = np.where(gaps, lengths * (scaler.centre + scaler.spread * mean), X)
        return (
            (filled, gaps * lengths * scaler.spread * np.sqrt(variance)) if return_std else filled
        )

    @property
    def _n_features_out(self) -> int:
        return self.n_atoms_

    def _scaled(self, X: Floats) -> Floats:
        """New rows as the sampler would see them, less the columns that it never saw."""
        Y = self._scaler.apply(X)
        Y[:, self._empty_columns] = np.nan
        return Y

    def _threshold(self) -> float:
        """The least inner product for which ``transform`` adds an atom."""
        return 0.0

    def _choose_prior(self, data: Data, n_atoms: int, noise: Noise) -> Prior:
        return resolve_prior(self.prior, data, n_atoms)

    def _has_label_channel(self, has_gaps: bool) -> bool:
        return False

    def _check_parameters(self, scalings: tuple[str, ...]) -> None:
        check_choice("scheme", self.scheme, SCHEMES)
        check_choice("scaling", self.scaling, scalings)
        if self.n_nonzero_coefs is not None:
            check_count("n_nonzero_coefs", self.n_nonzero_coefs, 1)

    def _default_n_chains(self, X: Floats) -> int:
        return CHAINS_WITH_GAPS if np.isnan(X.min()) else 1

    def _start_chains(self, X: Floats, labels: Any, keys: list[Noise]) -> list[JBDCChain]:
        has_gaps = bool(np.isnan(X.min()))
        self._empty_columns = np.flatnonzero(np.isnan(X).all(axis=0) if has_gaps else [])
        self._check_empty_columns(X.shape[1])
        self._scaling = resolve_scaling(self.scaling, X, labelled=labels is not None)
        self._scaler = scaler = fit_scaler(X, self._scaling, centred=labels is None)
        self.scale_, self.mean_ = scaler.scale, scaler.centre.copy()
        self._rows_digest = digest(X) if has_gaps else ""
        data = Data(scaler.apply(X), labels, label_channel=self._has_label_channel(has_gaps))
        self._mean_row = data.Y.mean(axis=0)
        self._flat_columns = np.flatnonzero(~(np.fmax.reduce(X) > np.fmin.reduce(X)))
        n_atoms, atoms = self.n_atoms, None
        if self.dict_init is not None:
            atoms = as_finite_matrix("dict_init", self.dict_init, X.shape[1]) / scaler.spread
            if n_atoms not in (None, len(atoms)):
                raise ValueError(f"n_atoms is {n_atoms}, but dict_init has {len(atoms)} rows.")
            n_atoms = len(atoms)
        n_atoms = check_n_atoms(default_n_atoms(data) if n_atoms is None else n_atoms)
        n_draws = self.n_draws or default_n_draws(len(X))
        check_state_fits(data, n_atoms, len(keys), n_draws)
        self.prior_ = prior = self._choose_prior(data, n_atoms, keys[0])
        states = [start_state(data, n_atoms, prior, self.scheme, key, atoms) for key in keys]
        return [
            JBDCChain(state, data, prior, self.scheme, key, n_draws)
            for state, key in zip(states, keys, strict=True)
        ]

    def _check_empty_columns(self, n_columns: int) -> None:
        if len(self._empty_columns) == n_columns:
            raise ValueError("Nothing is observed: every cell of X is NaN.")
        if len(self._empty_columns):
            names = getattr(self, "feature_names_in_", None)
            listed = ", ".join(describe_column(each, names) for each in self._empty_columns[:20])
            more = " and more" if len(self._empty_columns) > 20 else ""
            warnings.warn(
                f"X has no value in {listed}{more}. Such a column is imputed as 0, and ignored in "
                "new rows.",
                stacklevel=6,
            )

    def _configure(self, chain: JBDCChain) -> None:
        chain.switch_to(self.scheme, self.backend)

    def _describe_dictionary(self) -> Draw:
        """Set the attributes that both estimators have, and return the draw that they describe."""
        first = self._chains[0]
        last, self._most_atoms = prune(first.state), first.state.n_atoms
        self._draws = [draw for chain in self._chains for draw in chain.draws.values()]
        self._memory_of_start = max(chain.memory_of_start() for chain in self._chains)
        self._seed = int(Noise(first.noise.seed).stream(NEW_ROWS).integers(2**62))
        if not any(len(draw.phi) for draw in self._draws):
            warnings.warn(
                "No row uses any atom, so the results ignore X. The model takes these data for "
                "noise; check the data and the prior.",
                stacklevel=5,
            )
        self._atoms, self.n_atoms_ = last.phi, len(last.phi)
        self.components_ = last.phi * self._scaler.spread
        return last
