"""JBDC without its labels: beta process factor analysis as a scikit-learn transformer."""

import math
from collections.abc import Mapping
from os import PathLike
from typing import Any, Self

import numpy as np

from bayesdict.core.arrays import Floats
from bayesdict.core.noise import Noise
from bayesdict.jbdc.base import DictionaryEstimator
from bayesdict.jbdc.model import Data, Prior
from bayesdict.jbdc.trial import prior_for_gaps


class BetaProcessDictionary(DictionaryEstimator):
    """A dictionary that infers its atoms in use and its noise level, from rows that may have gaps.

    The model is :eq:`jbdc-model` with one class and no h, on centred columns. NaN means missing,
    and changes the defaults as :ref:`gap-defaults` lists.

    Parameters
    ----------
    n_atoms : int, optional
        K, the most atoms, at least 2. The default is 128.
    n_sweeps, scheme, backend, n_chains, n_jobs, n_threads, warm_start, random_state, verbose
        As in :class:`~bayesdict.JBDCClassifier`.
    prior, dict_init, n_draws, checkpoint, checkpoint_every
        Likewise.
    n_nonzero_coefs : int, optional
        The most atoms in a code from ``transform``. By default it allows 50, and stops where
        what is left of the row looks like noise.
    scaling : {"auto", "none", "columns"}
        ``"columns"`` standardises each column, as a table with different units needs. ``"auto"``
        does so if one column has over 10 times the median spread.

    Attributes
    ----------
    components_, n_atoms_, mean_, trace_, prior_, scale_
        As in :class:`~bayesdict.JBDCClassifier`.
    usage_ : array of shape (atoms in use,)
        The share of the rows that use each atom.
    noise_std_ : float, or array of shape (n_features,) if the columns were standardised
        The posterior mean of the noise's standard deviation, in the units of ``X``.

    Examples
    --------
    >>> import numpy as np
    >>> from bayesdict import BetaProcessDictionary
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.normal(size=(200, 2)) @ rng.normal(size=(2, 12))
    >>> X = np.where(rng.random(truth.shape) < 0.2, np.nan, truth)
    >>> model = BetaProcessDictionary(n_atoms=8, random_state=0).fit(X)
    >>> filled, std = model.impute(X, return_std=True)
    >>> bool(np.std(filled - truth) < 0.1 * np.std(truth))
    True
    """

    def __init__(
        self,
        n_atoms: int | None = None,
        n_sweeps: int = 200,
        scheme: str = "collapsed",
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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Run the chains on the rows ``X``. ``y`` is ignored."""
        self._check_parameters(("auto", "none", "columns"))
        return self._sample(X, None)

    def _choose_prior(self, data: Data, n_atoms: int, noise: Noise) -> Prior:
        if data.observed is None or self.prior is not None or self.dict_init is not None:
            return super()._choose_prior(data, n_atoms, noise)
        return prior_for_gaps(data, n_atoms, noise)

    def _threshold(self) -> float:
        # Among K inner products with pure noise, the largest is about σ √(2 ln K).
        return (
            0 if self.n_nonzero_coefs else self._noise * math.sqrt(2 * math.log(self.n_atoms_ + 1))
        )

    def _summarise(self) -> None:
        self.usage_ = (self._describe_dictionary().codes != 0).mean(axis=0)
        self._noise = float(np.mean([draw.lambda_y**-0.5 for draw in self._draws]))
        unit = self._scaler.spread if self._scaling == "columns" else self.scale_
        self.noise_std_ = self._noise * unit
        # On clean data the chain's noise is mostly its own misfit, which a longer code removes.
        self._noise = min(self._noise, _noise_across(self._atoms, self._chains[0].data))


def _noise_across(atoms: Floats, data: Data) -> float:
    """The spread of the rows in the directions that no atom has, if there are any."""
    if data.observed is not None or not 0 < len(atoms) < data.Y.shape[1]:
        return math.inf
    inside = data.Y @ np.linalg.qr(atoms.T)[0]
    outside = max(np.vdot(data.Y, data.Y) - np.vdot(inside, inside), 0)
    return math.sqrt(outside / (data.Y.size - inside.size))
