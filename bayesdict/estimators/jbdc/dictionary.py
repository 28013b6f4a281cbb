"""JBDC without its labels: beta process factor analysis as a scikit-learn transformer."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bayesdict.core.arrays import Floats
from bayesdict.estimators.inputs import parameters_of
from bayesdict.estimators.jbdc import schema
from bayesdict.estimators.jbdc.base import FIXED, DictionaryEstimator
from bayesdict.estimators.jbdc.plan import plan_jbdc, start_chains
from bayesdict.estimators.jbdc.summary import residual_std, summarise
from bayesdict.estimators.mixins import Seed
from bayesdict.estimators.plan import Plan
from bayesdict.estimators.sampling import sampling
from bayesdict.jbdc.chain import JBDCChain, prune
from bayesdict.jbdc.model import Prior


@dataclass(eq=False, repr=False)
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
    plan_, components_, n_atoms_, mean_, trace_, draws_, prior_, scale_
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

    _schema = schema.DICTIONARY

    n_atoms: int | None = None
    n_sweeps: int = 200
    scheme: str = "collapsed"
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

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Run the chains on the rows ``X``. ``y`` is ignored."""
        self._check_parameters(("auto", "none", "columns"))
        with sampling(self, X, None, FIXED, steering=("scheme",)) as run:
            parameters = parameters_of(self)
            plan = run.plan or plan_jbdc(run.X, None, parameters, run.seed)
            chains = run.chains or start_chains(plan, run.X, None, parameters, run.seed)
            self._run(run, plan, chains)
            self._summarise(plan, chains, run.X)
        return self

    def _summarise(self, plan: Plan, chains: list[JBDCChain], X: Floats) -> None:
        fitted = summarise(chains, X)
        noise = float(np.mean([draw.lambda_y**-0.5 for draw in fitted.draws]))
        # On clean data the chain's noise is mostly its own misfit, which a longer code removes.
        least_noise = min(noise, residual_std(fitted.atoms, chains[0].data))
        self._keep(fitted._replace(noise_std=least_noise))
        is_used = prune(chains[0].state).codes != 0
        self.usage_ = is_used.mean(axis=0)
        unit = plan.scaler.spread if plan.scaling == "columns" else plan.scaler.scale
        self.noise_std_ = noise * unit
